public class Loops extends Hot {
    int scale = 3;
    int[] data = NUMBERS.clone();

    /// hoist removes GetField in loops
    /// hoist removes Guard in loops
    long invariants(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum = sum * scale + data[i];
        return sum;
    }

    /// simplify removes Guard(Bounds) without hoist
    static int wholeArray(int[] values) {
        int hash = 0;
        for (int i = 0; i < values.length; i++) hash = hash * 31 + values[i];
        return hash;
    }

    /// hoist removes Guard in loops
    static int strides(int[] values, int start, int count, int width) {
        int hash = 0;
        for (int i = count - 1; i >= 0; i -= 3) hash = hash * 31 + values[start + 2 * i] - values[i * width];
        return hash;
    }

    /// polls removes Poll
    /// unroll adds Phi
    static double unrolled(double[] values) {
        double sum = 0;
        for (double value : values) sum += value;
        return sum;
    }

/// unswitch removes Exactly in loops
    /// unswitch removes GetField in loops
    static long twoKinds(Object source, int count) {
        long sum = 0;
        int i = 0;
        for (; i < count; i++) sum = sum * 3 + (source instanceof Loops loops ? loops.scale + i : i * i);
        return sum + NUMBERS[i];
    }

    /// empty-loops adds Mul
    static int onlySteps(int first, int limit) {
        int up = 5, down = limit;
        for (int i = first; i <= limit; i += 2) up += 3;
        for (int i = limit; i > first; i--) down -= 7;
        return up ^ down;
    }

    /// has Poll
    static long endless(long limit) {
        long steps = 0;
        for (long value = limit + 1; value != 1; steps++) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
        return steps;
    }

    /// vectorize adds VectorLoop
    static void elementwise(int[] to, int[] from, int shift) {
        for (int i = 0; i < 150; i++) to[i + shift] = from[i] * 3 + i;
    }

    /// vectorize adds VectorLoop
    static long reduction(int[] values) {
        long sum = 0;
        for (int value : values) sum += (long) value * value;
        return sum;
    }

    /// vectorize adds VectorLoop
    static int narrow(byte[] bytes, int key) {
        for (int i = 0; i < bytes.length; i++) bytes[i] ^= key;
        return bytes[key & 127];
    }

    public static void main(String[] arguments) {
        Loops instance = new Loops();
        int[] numbers = NUMBERS.clone();
        double[] reals = java.util.Arrays.stream(NUMBERS).mapToDouble(Math::sqrt).toArray();
        byte[] bytes = new byte[131];
        run(i -> instance.invariants(i % 30), i -> wholeArray(NUMBERS), i -> strides(NUMBERS, i % 9, i % 40, 4));
        run(i -> onlySteps(i % 7 - 3, i % 90 - 9), i -> onlySteps(Integer.MAX_VALUE - 60, Integer.MAX_VALUE - 2 - i % 70));
        run(i -> twoKinds(i % 3 == 0 ? bytes : instance, 20 + i % 50));
        run(i -> (long) unrolled(reals), Loops::endless, i -> reduction(NUMBERS), i -> narrow(bytes, i), i -> {
            elementwise(numbers, i % 2 == 0 ? numbers : NUMBERS, i % 13);
            return numbers[i % 200];
        });
    }
}
