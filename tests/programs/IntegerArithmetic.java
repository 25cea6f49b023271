/** Every integer operation on the values at which machine instructions and strength reductions go wrong. */
public class IntegerArithmetic {
    static final int[] INTS = {0, 1, -1, 2, -2, 7, -7, 31, 32, 33, 255, 0x8000, -0x8001, 0x7FFFFFFF, 0x80000000, 0x80000001};
    static final long[] LONGS = {0, 1, -1, 7, -7, 63, 64, 65, 0x80000000L, 0xFFFFFFFFL, -0x80000001L, 1L << 32,
        0x123456789ABCDEFL, Long.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE + 1};

    static long ints(int a, int b) {
        long h = Show.mix(a + b, a - b);
        h = Show.mix(Show.mix(h, a * b), -a ^ ~b);
        h = Show.mix(Show.mix(h, a & b), a | b);
        h = Show.mix(Show.mix(Show.mix(h, a << b), a >> b), a >>> b);
        h = Show.mix(Show.mix(Show.mix(h, (byte) a), (short) b), (char) a);
        h = Show.mix(Show.mix(Show.mix(h, a < b), a - b < 0), a + 1 > a);
        return b == 0 ? h : Show.mix(Show.mix(h, a / b), a % b);
    }

    static long longs(long a, long b) {
        long h = Show.mix(Show.mix(a + b, a - b), a * b);
        h = Show.mix(Show.mix(Show.mix(h, a << b), a >> b), a >>> b);
        h = Show.mix(Show.mix(Show.mix(h, (int) a), a & 0xFFFFFFFFL), b | 0x80000000L);
        h = Show.mix(Show.mix(Show.mix(h, a >= b), a == 0x80000000L), (long) ((int) a + (int) b));
        return b == 0 ? h : Show.mix(Show.mix(h, a / b), a % b);
    }

    static long byConstants(int a, long b) {
        long h = Show.mix(Show.mix(Show.mix(a / 2, a / -8), a / 3), a / 7);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, a / -1), a / -10), a / 0x80000000), a / 0x7FFFFFFF);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, a % 16), a % -16), a % 1000), a % -1);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, b / 4), b / 7), b / -1), b / 1_000_000_007L);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, b % 1024), b % -15), b / Long.MIN_VALUE), b % (1L << 40));
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, a * 9), a * -4), b * 31), b * 0x100000000L);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, a << 33), a << 20 << 20), a >> 20 >> 20), a << 24 >>> 24);
        return Show.mix(Show.mix(Show.mix(h, a << 5 | a >>> 27), b >>> 9 | b << -9), a * 2 / 2);
    }

    static long library(int a, long b) {
        long h = Show.mix(Integer.bitCount(a), Long.bitCount(b));
        h = Show.mix(Show.mix(h, Integer.numberOfLeadingZeros(a)), Long.numberOfLeadingZeros(b));
        h = Show.mix(Show.mix(h, Integer.numberOfTrailingZeros(a)), Long.numberOfTrailingZeros(b));
        h = Show.mix(Show.mix(Show.mix(h, Integer.reverseBytes(a)), Long.reverseBytes(b)), Short.reverseBytes((short) a));
        h = Show.mix(Show.mix(Show.mix(h, Character.reverseBytes((char) a)), Integer.reverse(a)), Math.abs(a));
        h = Show.mix(Show.mix(Show.mix(h, Math.abs(b)), Math.min(a, (int) b)), Math.max(a, b));
        h = Show.mix(Show.mix(h, Math.multiplyHigh(a, b)), Integer.compareUnsigned(a, (int) b));
        h = Show.mix(Show.mix(h, Integer.divideUnsigned(a, (int) b | 1)), Long.remainderUnsigned(b, a | 1));
        return Show.mix(Show.mix(h, Math.floorMod(a, 7)), Long.rotateRight(b, a));
    }

    static int failures(int a, long b) {
        int count = 0;
        try { count += a / (int) b * 0; } catch (ArithmeticException e) { count += 1; }
        try { b %= a; } catch (ArithmeticException e) { count += 2; }
        try { Math.addExact(a, a); } catch (ArithmeticException e) { count += 4; }
        return count;
    }

    public static void main(String[] arguments) {
        long ints = 0, longs = 0, constants = 0, library = 0, failures = 0;
        for (int i = 0; i < Show.HOT; i++) {
            ints = Show.mix(ints, ints(INTS[i & 15], INTS[i >> 4 & 15]));
            longs = Show.mix(longs, longs(LONGS[i & 15], LONGS[i >> 4 & 15]));
            constants = Show.mix(constants, byConstants(INTS[i & 15] + (i >> 10), LONGS[i >> 4 & 15] - (i >> 10)));
            library = Show.mix(library, library(INTS[i & 15], LONGS[i >> 4 & 15]));
            failures = Show.mix(failures, failures(INTS[i & 15], LONGS[i >> 4 & 15]));
        }
        Show.line("overflowing division", INTS[14] / INTS[2], INTS[14] % INTS[2], LONGS[14] / LONGS[2]);
        Show.line("ints", ints);
        Show.line("longs", longs);
        Show.line("by constants", constants);
        Show.line("library", library);
        Show.line("failures", failures);
    }
}
