package other;

import java.util.*;

/** Calls a method with every combination of edge values, and prints a digest of its results and exceptions. */
public class Digest {
    public interface Call0 { Object call() throws Throwable; }
    public interface Call1<A> { Object call(A a) throws Throwable; }
    public interface Call2<A, B> { Object call(A a, B b) throws Throwable; }
    public interface Call3<A, B, C> { Object call(A a, B b, C c) throws Throwable; }

    public static final Boolean[] BOOLEANS = {false, true};
    public static final Byte[] BYTES = {-128, -1, 0, 1, 127};
    public static final Short[] SHORTS = {-32768, -1, 0, 255, 32767};
    public static final Character[] CHARS = {0, 'a', 0x8000, 0xffff};
    public static final Integer[] SMALL = {-1, 0, 1, 2, 3, 4};
    public static final Integer[] RADIXES = {-1, 1, 2, 10, 16, 36, 37};
    public static final Integer[] INTS = {Integer.MIN_VALUE, Integer.MIN_VALUE + 1, -65536, -46341, -7, -2, -1, 0, 1, 2, 3, 31, 63, 46341, 65536, Integer.MAX_VALUE};
    public static final Long[] LONGS = {
        Long.MIN_VALUE, Long.MIN_VALUE + 1, -1L << 32, -3037000500L, -1L << 31, -7L, -2L, -1L, 0L, 1L, 2L, 3L, 1L << 31,
        3037000500L, 0xffffffffL, 1L << 32, 0x123456789abcdefL, Long.MAX_VALUE,
    };
    public static final Float[] FLOATS = {Float.NaN, -1 / 0f, -Float.MAX_VALUE, -1f, -Float.MIN_VALUE, -0f, 0f, Float.MIN_VALUE, 1f, Float.MAX_VALUE, 1 / 0f};
    public static final Double[] DOUBLES = {Double.NaN, -1 / 0d, -Double.MAX_VALUE, -1d, -Double.MIN_VALUE, -0d, 0d, Double.MIN_VALUE, 1d, Double.MAX_VALUE, 1 / 0d};
    public static final String[] TEXTS = {null, "", " ", "a", "ab", "\t a b\u2003\n", "\u00a0a\u00a0", "\ud83d\ude00 "};
    public static final String[] NUMERALS = {
        null, "", "+", "-", "0", "-0", "+0", "+-1", "++1", "-1", "+17", "101", "zz", "1 ", "2147483648", "-2147483648", "4294967295",
        "4294967296", "ffffffff", "9223372036854775808", "18446744073709551615", "18446744073709551616", "184467440737095516150",
        "ffffffffffffffff", "10000000000000000", "3w5e11264sgsf", "3w5e11264sgsg", "00000000000000000000000001",
    };

    private static int digest, count;

    /** The value as text that does not depend on the library's way to print numbers or to order sets. */
    private static String text(Object value) {
        if (value instanceof Float f) return "f" + Float.floatToIntBits(f);
        if (value instanceof Double d) return "d" + Double.doubleToLongBits(d);
        if (value instanceof Set<?> set) return new TreeSet<>(set).toString();
        if (value instanceof Map<?, ?> map) return new TreeMap<>(map).toString();
        return String.valueOf(value);
    }

    private static void add(Call0 call) {
        String outcome;
        try {
            outcome = text(call.call());
        } catch (IndexOutOfBoundsException e) {
            outcome = "out of bounds";
        } catch (Throwable e) {
            outcome = e.getClass().getName();
        }
        digest = digest * 1000003 + outcome.hashCode();
        count++;
    }

    private static void print(String name) {
        System.out.println(name + " " + count + " " + Integer.toHexString(digest));
        digest = count = 0;
    }

    public static void check(String name, Call0... calls) {
        for (Call0 call : calls) add(call);
        print(name);
    }

    @SafeVarargs
    public static <A> void check(String name, A[] as, Call1<A>... calls) {
        for (Call1<A> call : calls) for (A a : as) add(() -> call.call(a));
        print(name);
    }

    @SafeVarargs
    public static <A, B> void check(String name, A[] as, B[] bs, Call2<A, B>... calls) {
        for (Call2<A, B> call : calls) for (A a : as) for (B b : bs) add(() -> call.call(a, b));
        print(name);
    }

    @SafeVarargs
    public static <A, B, C> void check(String name, A[] as, B[] bs, C[] cs, Call3<A, B, C>... calls) {
        for (Call3<A, B, C> call : calls) for (A a : as) for (B b : bs) for (C c : cs) add(() -> call.call(a, b, c));
        print(name);
    }
}
