import java.util.Arrays;

/** Loops that invite unrolling, hoisting and vectors, at every length and overlap. */
public class ArrayLoops {
    static int factor = 3;

    static void add(int[] to, int[] from, int shift, int n) { for (int i = 0; i < n; i++) to[i + shift] = from[i] * factor + to[i]; }
    static void carried(long[] a, int n) { for (int i = 1; i < n; i++) a[i] += a[i - 1] >>> 3; }
    static void bytes(byte[] a, byte[] b, int n) { for (int i = 0; i < n; i++) a[i] = (byte) ((a[i] >>> 2) + (b[i] & 0xFF) * 3); }
    static void widen(char[] to, byte[] from, int n) { for (int i = 0; i < n; i++) to[i] += (char) from[i]; }
    static void scale(double[] y, float[] x, int n) { for (int i = 0; i < n; i++) y[i] = y[i] * 0.5 + x[i] / 3; }
    static void fill(float[] a, int n, int seed) { for (int i = n - 1; i >= 0; i--) a[i] = (i * seed) % 1001 * 1e4f + 0.1f; }

    static long reduce(int[] a, float[] f, int n) {
        int sum = 0, least = Integer.MAX_VALUE, hash = 1;
        long wide = 0;
        float inOrder = 0;
        for (int i = 0; i < n; i++) sum += a[i];
        for (int i = 0; i < n; i++) least = Math.min(least, a[i]);
        for (int i = 0; i < n; i++) wide += a[i];
        for (int i = 0; i < n; i++) hash = 31 * hash + a[i];
        for (int i = 0; i < n; i++) inOrder += f[i];
        return Show.mix(Show.mix(Show.mix(sum, least), wide + hash), inOrder);
    }

    static int search(int[] a, int n, int divisor) {
        for (int i = 0; i < n; i++) {
            if ((a[i] & 31) == 0) return i;
            if (divisor != 0) a[i] += 1000 / divisor;
            if (i == 20) factor ^= 2;
            a[i] += factor;
        }
        return -1;
    }

    public static void main(String[] arguments) {
        int[] a = new int[80], b = new int[80];
        long[] longs = new long[80];
        byte[] x = new byte[80], y = new byte[80];
        char[] chars = new char[80];
        float[] floats = new float[80];
        double[] doubles = new double[80];
        long sum = 0;
        for (int i = 0; i < Show.HOT / 4; i++) {
            int n = i % 71;
            b[n] += i; longs[n] ^= sum; y[n] = (byte) sum;
            add(a, i % 3 == 0 ? a : b, i % 9, n);
            carried(longs, n);
            bytes(x, i % 4 == 0 ? x : y, n);
            widen(chars, x, n);
            fill(floats, n, i);
            scale(doubles, floats, n);
            sum = Show.mix(sum, reduce(a, floats, n) + search(a, n, i % 5));
        }
        Show.line("reductions", sum);
        Show.line("integers", Arrays.hashCode(a), Arrays.hashCode(longs), Arrays.hashCode(x), Arrays.hashCode(chars));
        Show.line("reals", Arrays.hashCode(floats), Arrays.hashCode(doubles));
    }
}
