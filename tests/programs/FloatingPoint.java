/** NaN, signed zero, saturating conversions, and rewrites that hold only for real numbers. */
public class FloatingPoint {
    static final double[] VALUES = {0.0, -0.0, 1, -1, 0.1, 0.5, -2.5, 0.49999999999999994, 2147483648.0, -9.3e18, 1e300,
        Double.MIN_VALUE, 16777217, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};

    static long doubles(double a, double b) {
        long h = Show.mix(Show.mix(Show.mix(Show.mix(0, a + b), a - b), a * b), a / b);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, a % b), -a), a + 0.0), a * 0.0);
        return Show.mix(Show.mix(Show.mix(Show.mix(h, a - a), 0.0 - a), a / 3), a + b - b);
    }

    static long floats(float a, float b) {
        long h = Show.mix(Show.mix(Show.mix(Show.mix(0, a + b), a - b), a * b), a / b);
        return Show.mix(Show.mix(Show.mix(h, a % b), -a), a * b + a);
    }

    static int comparisons(double a, double b) {
        float x = (float) a, y = (float) b;
        return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a > b ? 4 : 0) | (!(a >= b) ? 8 : 0) | (a == b ? 16 : 0)
            | (a != a ? 32 : 0) | (!(x < y) ? 64 : 0) | (x >= y ? 128 : 0) | (x != y ? 256 : 0) | Double.compare(a, b) << 9;
    }

    static long conversions(double a, long n) {
        long h = Show.mix(Show.mix(Show.mix((int) a, (long) a), (int) (float) a), (long) (float) a);
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, (byte) a), (char) a), (double) (float) a), (float) n);
        return Show.mix(Show.mix(Show.mix(h, (double) n), (float) (int) n), Float.floatToIntBits((float) a));
    }

    static long library(double a, double b) {
        long h = Show.mix(Show.mix(Show.mix(Show.mix(0, Math.min(a, b)), Math.max(a, b)), Math.abs(a)), Math.sqrt(a));
        h = Show.mix(Show.mix(Show.mix(Show.mix(h, Math.floor(a)), Math.ceil(a)), Math.rint(a)), Math.round(a));
        h = Show.mix(Show.mix(Show.mix(h, Math.round((float) a)), Math.min((float) a, (float) b)), Math.signum(a));
        return Show.mix(Show.mix(Show.mix(h, Math.copySign(2, b == b ? b : 1)), Double.isInfinite(a)), Double.isNaN(b));
    }

    public static void main(String[] arguments) {
        long doubles = 0, floats = 0, comparisons = 0, conversions = 0, library = 0;
        for (int i = 0; i < Show.HOT; i++) {
            double a = VALUES[i & 15], b = VALUES[i >> 4 & 15];
            doubles = Show.mix(doubles, doubles(a, b));
            floats = Show.mix(floats, floats((float) a, (float) b));
            comparisons = Show.mix(comparisons, comparisons(a, b));
            conversions = Show.mix(conversions, conversions(a, doubles));
            library = Show.mix(library, library(a, b));
        }
        Show.line("saturation", (int) VALUES[8], (long) VALUES[9], (int) VALUES[13], (long) VALUES[14]);
        Show.line("doubles", doubles);
        Show.line("floats", floats);
        Show.line("comparisons", comparisons);
        Show.line("conversions", conversions);
        Show.line("library", library);
        Show.line("special cases", Math.pow(VALUES[2], VALUES[14]), Math.pow(-2, 3), Math.log(VALUES[1]), Math.sin(VALUES[1]));
        Show.line("strict", StrictMath.sin(1e10), StrictMath.pow(1.1, 7.5), StrictMath.exp(0.3), Math.fma(0.1, 10, -1));
        double worst = 0;
        for (int i = 0; i < Show.HOT; i++) {
            // Of all doubles, the one nearest to a multiple of a right angle.
            double angle = Math.scalb(6381956970095103.0, 797 + i % 2);
            worst = Math.max(worst, ulps(Math.sin(angle), StrictMath.sin(angle)));
            worst = Math.max(worst, ulps(Math.cos(angle), StrictMath.cos(angle)));
            worst = Math.max(worst, ulps(Math.tan(angle), StrictMath.tan(angle)));
        }
        Show.line("large angles", worst <= 2);
    }

    static double ulps(double actual, double expected) {
        return Math.abs(actual - expected) / Math.ulp(expected);
    }
}
