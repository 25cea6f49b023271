import java.io.IOException;
import java.lang.annotation.*;
import java.util.List;

/** Each method has one best form in DEX, which the tests spell out. Some also rely on these line numbers. */
public class Shapes {
    static final Object LOCK = new Object();
    int count;

    int variables(int given, List<String> names) {
        long wide = given;
        for (String name : names) {
            wide += name.length();
        }
        int unused = 4;
        return (int) wide;
    }

    static int literals(int a, int b) { return (7 - a) * 1000 + (b - 3) + ~a; }
    static int constantFolding() { int a = 6; return a > 5 ? a * 7 : literals(a, a); }
    static int commonSubexpression(int a, int b) { return (a + b) * (a + b); }
    static int nullFlow(String text) { int length = text.length(); return text == null ? -1 : length; }
    int redundantLoad() { return count + count; }
    static void sharedConstant(int[] a) { literals(100_000, 100_000); a[0] = 100_000; }
    static int choice(int a, int b) { return literals(a, a < b ? 1 : 0); }
    static boolean negation(boolean a) { return !a; }
    static byte[] table() { return new byte[] {1, 2, 3, 4, 5, 6, 7, 8}; }
    static Object[] list(Object a) { return new Object[] {a, "b"}; }
    static String builder(int a) { return new StringBuilder().append("a").append("b").append(a).toString(); }
    static int repeatedCast(Object a) { return ((String) a).length() + ((String) a).length(); }
    static Object finalStatic() { LOCK.notify(); return LOCK; }
    static void range(long a, long b, long c) { range(a, b, c); }
    static int fewCases(int a) { switch (a) { case 0: return a; case 9: return 1; default: return 2; } }
    static long multiply(int a, int b) { return a * b; }
    static void spin() { while (true) {} }
    static void coldThrow(int a, Error error) { if (a == 0) throw error; spin(); }
    static void catches() { try { spin(); } catch (IllegalStateException | ArithmeticException e) { e.notify(); } }

    static int manyCases(int a) {
        switch (a) {
            case 1: case 2: case 3: case 4: case 5: case 6: case 7: case 8: case 9: case 10: return 1;
            case 1_000_000: return 2;
            default: return 3;
        }
    }

    static class Constants {
        static int number = 3;
        static String text = "t";
    }

    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        int[] value() default {1};
    }

    static class Generic<T> {
        @Note(2)
        Object make(@Note T unused) throws IOException {
            return new Object() {};
        }
    }
}
