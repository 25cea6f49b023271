import java.lang.invoke.*;
import java.util.function.IntUnaryOperator;

public class Inlining extends Hot {
    interface Shape { int size(); }
    record Line(int length) implements Shape { public int size() { return length; } }
    record Square(int side) implements Shape { public int size() { return side * side; } }

    static class Base { int value() { return 7; } }
    static class Plain extends Base { }

    static final Shape[] SHAPES = {new Line(3), new Square(4)};
    static final MethodHandle HANDLE;
    static final VarHandle COUNT;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 42));
    static final MethodHandle DYNAMIC = SITE.dynamicInvoker();

    int count;

    static {
        try {
            MethodType type = MethodType.methodType(int.class, int.class, int.class);
            HANDLE = MethodHandles.insertArguments(MethodHandles.lookup().findStatic(Integer.class, "sum", type), 1, 37);
            COUNT = MethodHandles.lookup().findVarHandle(Inlining.class, "count", int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /// -XX:-Inline removes Call
    /// lacks Exactly
    static int byHierarchy(Base base) {
        return base.value();
    }

    /// lacks Call
    /// has 1 Guard(ClassGuess)
    static int oneReceiver(Shape shape) {
        return shape.size();
    }

    /// lacks Call
    /// has 2 Exactly
    static int twoReceivers(Shape shape) {
        return shape.size();
    }

    /// lacks Call
    /// lacks New
    static int closure(int a) {
        IntUnaryOperator add = b -> a + b;
        return add.applyAsInt(5);
    }

    /// lacks Call
    /// has Add
    static int handle(int a) throws Throwable {
        return (int) HANDLE.invokeExact(a);
    }

    /// has Return(Int) 42
    static int callSite() throws Throwable {
        return (int) DYNAMIC.invokeExact();
    }

    /// lacks Call
    /// has Atomic
    int variable(int a) {
        return (int) COUNT.getAndAdd(this, a);
    }

    /// lacks Call
    /// has BitCount
    /// has Sqrt
    /// has Leaf(ArrayCopy)
    static long intrinsics(int a, int[] copy) {
        System.arraycopy(NUMBERS, 0, copy, 0, a % copy.length);
        return Integer.bitCount(a) + (long) Math.sqrt(a) + (copy.getClass().isArray() ? 1 : 0);
    }

    static int check(int a) {
        if (a % 10 == 0) throw (IllegalStateException) kept;
        return a;
    }

    /// lacks Throw
    static int localThrow(int a) {
        try {
            return check(a);
        } catch (IllegalStateException e) {
            return -1;
        }
    }

    public static void main(String[] arguments) {
        Base[] bases = {new Base(), new Plain()};
        Inlining instance = new Inlining();
        kept = new IllegalStateException();
        run(i -> byHierarchy(bases[i & 1]), i -> oneReceiver(SHAPES[0]), i -> twoReceivers(SHAPES[i & 1]));
        run(Inlining::closure, instance::variable, i -> intrinsics(i, new int[99]), Inlining::localThrow, i -> {
            try {
                return handle(i) + callSite();
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        });
    }
}
