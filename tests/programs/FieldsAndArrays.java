import java.util.Arrays;

/** Loads and stores of each width, through references that may be the same object. */
public class FieldsAndArrays {
    static class Base { byte b; long j; boolean z; Object o; }
    static class Mixed extends Base implements Cloneable {
        short s; double d; char c; float f; int i; byte b; volatile long shared;

        Mixed copy() throws CloneNotSupportedException { return (Mixed) clone(); }
    }

    static byte staticByte;
    static char staticChar;
    static double staticDouble;

    static long fields(Mixed m, int v) {
        m.b = (byte) v; ((Base) m).b = (byte) ~v; m.s = (short) v; m.c = (char) v; m.i = v; m.j = -v; m.f = v; m.d = v / 3.0;
        m.z = v % 3 == 0; m.shared += v; staticByte += v; staticChar -= v; staticDouble += m.f;
        return Show.mix(m.b + ((Base) m).b + m.s + m.c + m.i + m.j + m.shared + staticByte + staticChar, m.z ? m.d : staticDouble);
    }

    static int aliased(Mixed a, Mixed b, int[] x, int[] y, int i, int j) {
        a.i = 1; b.i = 2; x[i] = 10; y[j] = 20;
        int before = a.i + x[i];
        bump(b, y, j);
        return before * 100 + a.i + x[i];
    }

    static void bump(Mixed m, int[] array, int index) { m.i++; array[index]++; }

    static long elements(int v) {
        byte[] b = new byte[3]; short[] s = new short[3]; char[] c = new char[3]; boolean[] z = new boolean[3];
        long[] j = new long[3]; float[] f = new float[3]; double[] d = new double[3];
        int at = v % 3 & 1;
        b[at] += v; s[at] -= v; c[at] ^= v * 7; z[at] = true; j[at] = (long) v << 33; f[at] = v; d[at] = -v;
        return Show.mix(b[1] + s[0] + c[1] + j[0] + b[2] + c[2] + (z[1] ? 1 : 0), f[1] + d[0]);
    }

    static long copies(int v) {
        int length = v % 41, from = v % 7, to = v % 5;
        byte[] bytes = new byte[48]; long[] longs = new long[48]; Object[] objects = new Object[48];
        for (int i = 0; i < 48; i++) { bytes[i] = (byte) i; longs[i] = i; objects[i] = i; }
        System.arraycopy(bytes, from, bytes, to, length);
        System.arraycopy(longs, to, longs, from, length);
        System.arraycopy(objects, from, objects, to, length);
        byte[] other = Arrays.copyOf(bytes, 50);
        Arrays.fill(other, length, length + from, (byte) -1);
        return Show.mix(Arrays.hashCode(other) + Arrays.mismatch(bytes, other), Arrays.hashCode(longs.clone()) ^ Arrays.hashCode(objects));
    }

    public static void main(String[] arguments) throws Exception {
        Mixed one = new Mixed(), two = new Mixed();
        int[] x = new int[2], y = new int[2];
        long fields = 0, aliased = 0, elements = 0, copies = 0;
        for (int i = 0; i < Show.HOT; i++) {
            fields = Show.mix(fields, fields(i % 100 == 0 ? one.copy() : one, i * 40_503));
            aliased = Show.mix(aliased, aliased(one, i % 3 == 0 ? one : two, x, i % 5 == 0 ? x : y, i & 1, i >> 1 & 1));
            elements = Show.mix(elements, elements(i));
            if (i % 4 == 0) copies = Show.mix(copies, copies(i));
        }
        Show.line("fields", fields);
        Show.line("aliased", aliased);
        Show.line("elements", elements);
        Show.line("copies", copies);
        Show.line("dimensions", new int[2][1][2], new String[2][0][5], new long[2][], new byte[1][2][].getClass().getName());
        Object[] target = new String[3];
        try {
            System.arraycopy(new Object[] {"a", 1, "c"}, 0, target, 0, 3);
        } catch (ArrayStoreException e) {
            Show.line("partly copied", (Object) target);
        }
    }
}
