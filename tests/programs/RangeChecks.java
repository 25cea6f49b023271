import java.util.Arrays;

/** A loop that leaves its array fails at the right iteration, after exactly the earlier effects. */
public class RangeChecks {
    static final int MAX = Integer.MAX_VALUE, MIN = Integer.MIN_VALUE;
    static int steps;

    static void up(int[] a, int from, int to, int offset) { for (int i = from; i < to; i++) { steps++; a[i + offset] += i; } }
    static void inclusive(int[] a, int from, int to, int offset) { for (int i = from; i <= to; i++) a[i - offset] ^= ++steps; }
    static void down(int[] a, int from, int to, int offset) { for (int i = to; i >= from; i -= 3) a[i + offset] += steps++; }
    static void scaled(int[] a, int from, int to, int offset) { for (int i = from; i < to; i += 2) a[3 * i + offset]--; }
    static void notEqual(int[] a, int from, int to, int offset) { for (int i = from; i != to; i++) a[i] += offset; }

    static void guarded(int[] a, int from, int to, int offset) {
        for (int i = from; i < to && steps++ % 64 != 63; i++) if (i + offset < a.length) a[i + offset]++;
    }

    static void masked(int[] a, int from, int to, int offset) {
        a[from & a.length - 1]++;
        a[Math.abs(offset) % a.length]++;
        a[(to >>> 1) % a.length + offset % a.length]++;
    }

    static void wideCounter(int[] a, int from, int to, int offset) {
        for (long i = from; i < to; i++) a[(int) (i + offset)] += (int) (i >> 1);
    }

    static long run(int kind, int[] a, int from, int to, int offset) {
        try {
            switch (kind) {
                case 0 -> up(a, from, to, offset);
                case 1 -> inclusive(a, from, to, offset);
                case 2 -> down(a, from, to, offset);
                case 3 -> scaled(a, from, to, offset);
                case 4 -> notEqual(a, from, to, offset);
                case 5 -> guarded(a, from, to, offset);
                case 6 -> masked(a, from, to, offset);
                default -> wideCounter(a, from, to, offset);
            }
            return steps;
        } catch (ArrayIndexOutOfBoundsException | NullPointerException | ArithmeticException e) {
            return ~steps;
        }
    }

    public static void main(String[] arguments) {
        int[][] limits = {{0, 41, 0}, {-1, 5, 0}, {5, 5, 99}, {9, 2, 0}, {0, 10, 35}, {0, 10, -1}, {0, 39, 0}, {0, 40, 0},
            {MAX - 5, MAX, 10 - MAX}, {MAX - 5, MAX, MAX - 10}, {MIN, MIN + 6, MIN}, {0, MAX, 0}, {MIN, MAX, MIN}, {1, 9, MAX}};
        for (int kind = 0; kind < 8; kind++) {
            long sum = 0;
            for (int[] limit : limits) {
                int[] a = new int[40];
                for (int i = 0; i < (limit == limits[0] ? Show.HOT / 2 : 300); i++) run(kind, a, i & 3, 11, i & 1);
                sum = Show.mix(Show.mix(sum, run(kind, a, limit[0], limit[1], limit[2])), Arrays.hashCode(a));
            }
            Show.line("loop", kind, sum, run(kind, null, 3, 2, 0), run(kind, null, 0, 2, 0), run(kind, new int[0], 0, 1, 0));
        }
    }
}
