import java.util.Arrays;

/**
 * Runs the generated methods of {@code Fuzz} and prints a checksum for each. A method first gets tame arguments, so
 * that it is compiled on a clean profile, and then more and more of the kind that breaks the compiler's guesses.
 */
public class Driver {
    interface Subject { long run(int a, int b, int n, long c, int[] p, int[] q, Node o); }

    interface Op {
        int apply(int x);
        default Op then(Op after) { return x -> after.apply(apply(x)); }
        static Op adding(int by) { return x -> x + by; }
    }

    enum Color { RED, GREEN, BLUE }

    static class Node implements Op {
        int x;
        long y;
        byte small;
        double real;
        char letter;
        boolean flag;
        float part;
        volatile int shared;
        Node next;

        Node(int x) { this.x = x; }
        int step(int by) { return x += by; }
        public int apply(int by) { return x ^ by; }
        synchronized int locked(int by) { return step(by) ^ small; }
    }

    static class Doubler extends Node {
        Doubler(int x) { super(x); }
        @Override int step(int by) { return (int) (y += 2L * by); }
    }

    static final class Thrower extends Node {
        Thrower(int x) { super(x); }
        @Override public int apply(int by) { return small++ / (by & 3); }
        @Override int step(int by) { return 1000 / (by & 7); }
    }

    record Pair(int first, long second) { }

    static final class Failure extends RuntimeException {
        final transient Object payload;

        Failure(Object payload) {
            super(null, null, false, false);
            this.payload = payload;
        }
    }

    static final class Resource implements AutoCloseable {
        final Node owner;

        Resource(Node owner) { this.owner = owner; }
        public void close() { count += owner.x++; }
    }

    static final Op[] OPS = {x -> x + 1, x -> Driver.count += x, x -> 99 / x, Integer::signum};
    static final String[] WORDS = {"", "Aa", "BB", "fuzz", "caf\u00e9", "\u20ac and a tail that is longer than a vector of bytes"};
    static final float[] REALS = {Float.NaN, -0f, 0f, Float.NEGATIVE_INFINITY, Float.MAX_VALUE, Float.MIN_VALUE, 0x1p31f, -0x1p63f};
    static final int[] EDGES = {0, 1, -1, 2, 7, 31, 32, 63, 64, 65, -64, 255, 65536, Integer.MAX_VALUE, Integer.MAX_VALUE - 1, Integer.MIN_VALUE, Integer.MIN_VALUE + 1};
    static final int LENGTH = 80;
    static byte[] bytes = new byte[LENGTH];
    static final char[] chars = new char[LENGTH];
    static short[] shorts = new short[LENGTH];
    static final long[] longs = new long[LENGTH];
    static float[] floats = new float[LENGTH];
    static final double[] doubles = new double[LENGTH];
    static final boolean[] flags = new boolean[LENGTH];
    static int[][] grid;
    static Object[] objects;
    static Object escaped;
    static int count;
    static long seed;

    static int next(int bound) {
        seed = seed * 6364136223846793005L + 1442695040888963407L;
        return (int) (seed >>> 33) % bound;
    }

    static long mix(long sum, long value) {
        return Long.rotateLeft(sum, 5) * 31 + value;
    }

    static long hash(Object value) {
        if (value instanceof Node n) {
            long link = n.next == null ? 0 : n.next == n ? 1 : n.next.x;
            return n.x + 3 * n.y + 5 * n.small + Double.doubleToLongBits(n.real) + 7 * n.shared + 11 * link
                + 13 * n.letter + (n.flag ? 17 : 0) + Float.floatToIntBits(n.part);
        }
        if (value instanceof Pair pair) return pair.first() + 3 * pair.second();
        return value instanceof int[] array ? Arrays.hashCode(array) : value instanceof Number || value instanceof String ? value.hashCode() : -1;
    }

    /** What was thrown and where. The dexer may change a null's message, and the frames of library methods. */
    static long hashThrown(RuntimeException e) {
        if (e instanceof Failure failure) return hash(failure.payload);
        long sum = e.getClass().getName().hashCode();
        if (e instanceof ArrayIndexOutOfBoundsException) sum += String.valueOf(e.getMessage()).hashCode();
        for (StackTraceElement frame : e.getStackTrace()) {
            if (frame.getClassName().equals("Fuzz")) return sum + frame.getLineNumber();
        }
        return sum;
    }

    static void refill(int[] p, int[] q, boolean wild) {
        for (int i = 0; i < LENGTH; i++) {
            longs[i] = seed;
            p[i] = next(200) - 50;
            q[i] = (int) (seed >> 20);
            shorts[i] = (short) (chars[i] = (char) q[i]);
            doubles[i] = floats[i] = (bytes[i] = (byte) q[i]) / 4f;
            flags[i] = p[i] > 40;
            if (wild && next(8) == 0) doubles[i] = floats[i] = REALS[next(REALS.length)];
            if (wild && next(16) == 0) longs[i] = (long) (q[i] = EDGES[next(EDGES.length)]) << 32 * next(2);
        }
    }

    static long state(int[] p, int[] q) {
        long sum = mix(mix(hash(p), hash(q)), mix(Arrays.hashCode(bytes), Arrays.hashCode(chars)));
        sum = mix(mix(sum, Arrays.hashCode(shorts) + Arrays.hashCode(flags)), Arrays.hashCode(longs));
        return mix(mix(sum, Arrays.hashCode(floats)), Arrays.hashCode(doubles));
    }

    static int argument(boolean wild, int bound) {
        return wild && next(3) == 0 ? EDGES[next(EDGES.length)] : 1 + next(bound);
    }

    static long exercise(Subject subject, int calls) {
        int[] p = new int[LENGTH], q = new int[LENGTH];
        long sum = seed = count = 0;
        escaped = null;
        for (int call = 0; call < calls; call++) {
            if (call % 16 == 0) {
                sum = mix(sum, state(p, q));
                refill(p, q, call > calls / 2);
            }
            boolean wild = call > calls / 2 && next(calls) < call - calls / 2;
            int a = argument(wild, 100), b = argument(wild, 9), n = wild ? next(LENGTH + 10) - 4 : 40 + next(30);
            long c = wild ? (long) argument(true, 100) << next(40) : seed;
            int[] first = wild && next(12) == 0 ? Arrays.copyOf(p, next(LENGTH)) : p;
            int[] second = !wild ? q : next(16) == 0 ? null : next(2) == 0 ? p : q;
            Node o = !wild || next(2) == 0 ? new Node(a) : next(8) == 0 ? null : next(2) == 0 ? new Doubler(b) : new Thrower(n);
            objects = wild && next(6) == 0 ? new Node[] {o, null, o, null} : new Object[] {o, a, o, p};
            grid = new int[][] {p, q, first, second};
            try {
                sum = mix(sum, subject.run(a, b, n, c, first, second, o));
            } catch (RuntimeException e) {
                sum = mix(sum, hashThrown(e));
            }
            sum = mix(mix(mix(sum, hash(o)), hash(escaped)), count + hash(objects[1]));
        }
        return mix(sum, state(p, q));
    }

    /** The arguments are the number of calls, and then the number of the method to run if not all. */
    public static void main(String[] arguments) {
        for (int number = 0; number < Fuzz.SUBJECTS.length; number++) {
            if (arguments.length > 1 && !arguments[1].equals(Integer.toString(number))) continue;
            System.out.print(number);
            System.out.print(' ');
            System.out.println(exercise(Fuzz.SUBJECTS[number], Integer.parseInt(arguments[0])));
        }
    }
}
