public class Folding extends Hot {
    static final int SCALE = Integer.parseInt("6");
    static final Point ORIGIN = new Point(3, 4);

    record Point(int x, int y) { }

    int field;

    /// lacks GetStatic
    /// lacks GetField
    /// has Return(Int) 25
    static int constants() {
        return SCALE * ORIGIN.x() + ORIGIN.y() + "abc".length();
    }

    /// has 1 Mul
    /// lacks Sub
    static int sameValue(int a, int b) {
        return (a * b + b - b) / 1 + (a * b >>> 32);
    }

    /// lacks Div
    /// lacks Rem
    static long division(int a) {
        return a / 7 + a % 10 + (a * 123456789L) / -1000 + a / 16;
    }

    /// has RotateLeft
    /// lacks Ushr
    static int rotation(int a) {
        return a << 5 | a >>> 27;
    }

    /// lacks Guard(Bounds)
    /// has 1 If
    static int ranges(int a) {
        if (a > 100) return (a > 50 ? 1 : 2) + NUMBERS[a & 127];
        return NUMBERS[(a & 255) % 200];
    }

    /// lacks Guard(Cast)
    /// lacks Guard(NullCheck)
    static int types(Object value) {
        return value instanceof Point ? ((Point) value).x() : 0;
    }

    /// has 1 GetField
    int memory(int a) {
        int before = field + field;
        field = a;
        return before + field;
    }

    static boolean isSmall(int a) {
        return a > 10 && a < 2000;
    }

    /// lacks Phi
    /// lacks Bool
    static void threading(int a) {
        if (isSmall(a % 3000)) NUMBERS[0] = 0;
    }

    /// has Guard(Unreached)
    /// lacks Call
    static int neverTaken(int a) {
        if (a < 0) System.out.println(a);
        return a;
    }

    /// selects adds Select
    /// selects adds Max
    static int choices(int a, int b) {
        return ((a & 1) == 0 ? a : b) + (a > b ? a : b);
    }

    public static void main(String[] arguments) {
        Folding instance = new Folding();
        run(i -> constants(), i -> sameValue(i, 3), i -> division(i - 2000), Folding::rotation, i -> ranges(i % 300));
        run(i -> types(i % 3 == 0 ? ORIGIN : i % 3 == 1 ? "text" : null), instance::memory, Folding::neverTaken);
        run(i -> choices(i % 50, 25), i -> { threading(i); return 0; });
    }
}
