import java.lang.invoke.*;
import java.lang.reflect.Method;

public class Calls {
    static final int[] NUMBERS = Inputs.ints(20_000, 1000);

    interface Shape { double area(); }
    record Circle(double radius) implements Shape { public double area() { return Math.PI * radius * radius; } }
    record Box(double width, double height) implements Shape { public double area() { return width * height; } }

    abstract static class Node { abstract int evaluate(int[] variables); }

    static Node tree(int depth, int seed) {
        int choice = NUMBERS[seed % NUMBERS.length];
        if (depth == 0 && choice % 2 == 0) return new Node() { int evaluate(int[] v) { return choice; } };
        if (depth == 0) return new Node() { int evaluate(int[] v) { return v[choice % 4]; } };
        Node a = tree(depth - 1, seed * 2), b = tree(depth - 1, seed * 2 + 1);
        return switch (choice % 4) {
            case 0 -> new Node() { int evaluate(int[] v) { return a.evaluate(v) + b.evaluate(v); } };
            case 1 -> new Node() { int evaluate(int[] v) { return a.evaluate(v) * b.evaluate(v); } };
            case 2 -> new Node() { int evaluate(int[] v) { return a.evaluate(v) ^ b.evaluate(v); } };
            default -> new Node() { int evaluate(int[] v) { return Math.max(a.evaluate(v), b.evaluate(v)); } };
        };
    }

    static final Node TREE = tree(9, 1);
    static final Shape[] SHAPES = new Shape[2000];
    static final Object[] MIXED = new Object[2000];
    static final MethodHandle HANDLE;

    static {
        for (int i = 0; i < SHAPES.length; i++) {
            SHAPES[i] = NUMBERS[i] % 3 == 0 ? new Circle(i) : new Box(i, NUMBERS[i]);
            MIXED[i] = new Object[] {SHAPES[i], "text", i, (long) i, new int[i % 5], java.util.List.of(i)}[NUMBERS[i] % 6];
        }
        try {
            MethodType type = MethodType.methodType(int.class, int.class, int.class);
            HANDLE = MethodHandles.insertArguments(MethodHandles.lookup().findStatic(Math.class, "floorMod", type), 1, 37);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static long twoReceivers() {
        double sum = 0;
        for (int round = 0; round < 300; round++) for (Shape shape : SHAPES) sum += shape.area();
        return (long) sum;
    }

    public static long treeInterpreter() {
        long sum = 0;
        for (int i = 0; i < 500; i++) sum += TREE.evaluate(new int[] {i, -i, 3, i * i});
        return sum;
    }

    public static long typeTests() {
        long sum = 0;
        for (int round = 0; round < 100; round++) {
            for (Object value : MIXED) {
                if (value instanceof String text) sum += text.length();
                else if (value instanceof Number number) sum += number.intValue();
                else if (value instanceof java.util.Collection<?> items) sum += items.size();
                else if (value instanceof int[] array) sum += array.length;
                else sum += (long) ((Shape) value).area();
            }
        }
        return sum;
    }

    static int queens(int size, int row, int columns, int left, int right) {
        if (row == size) return 1;
        int count = 0;
        for (int free = ~(columns | left | right) & (1 << size) - 1; free != 0; free &= free - 1) {
            int bit = Integer.lowestOneBit(free);
            count += queens(size, row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1);
        }
        return count;
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static long recursion() {
        return queens(10, 0, 0, 0, 0) + fibonacci(27);
    }

    public static long switchInterpreter() {
        int[] stack = new int[16];
        int top = 0;
        for (int round = 0; round < 300; round++) {
            for (int pc = 0; pc < 2000; pc++) {
                switch (NUMBERS[pc] % 7) {
                    case 0 -> stack[++top & 15] = pc;
                    case 1 -> stack[top & 15] += stack[top - 1 & 15];
                    case 2 -> stack[top & 15] *= 3;
                    case 3 -> top--;
                    case 4 -> pc += stack[top & 15] == 0 ? 1 : 0;
                    case 5 -> stack[top & 15] ^= round;
                    default -> stack[top & 15] >>= 1;
                }
            }
        }
        return java.util.Arrays.hashCode(stack);
    }

    public static long reflectionAndHandles() throws Throwable {
        Method area = Shape.class.getMethod("area");
        long sum = 0;
        for (int i = 0; i < 100_000; i++) sum += (long) (double) area.invoke(SHAPES[i % 2000]) + (int) HANDLE.invokeExact(i);
        return sum;
    }
}
