/** Switches, loops whose variables trade places, and more live values and arguments than there are registers. */
public class ControlFlow {
    @SuppressWarnings("fallthrough")
    static int dense(int key) {
        int result = 0;
        switch (key) {
            case -2: result += 1;
            case -1: result += 2; break;
            case 0: case 2: return 9;
            case 3: result += 4;
            default: result += 8;
            case 5: result += 16;
        }
        return result;
    }

    static int sparse(int key) {
        return switch (key) { case Integer.MIN_VALUE -> 1; case -1000 -> 2; case 7 -> 3; case Integer.MAX_VALUE -> 4; default -> 5; };
    }

    static int atTheTop(int key) {
        return switch (key) { case 0x7FFFFFFD -> 1; case 0x7FFFFFFE -> 2; case 0x7FFFFFFF -> 3; default -> 4; };
    }

    static int colliding(String key) {
        return switch (key) { case "Aa" -> 1; case "BB" -> 2; default -> 3; };
    }

    static long rotating(int rounds) {
        int a = 1, b = 2, c = 3;
        double x = 1.5, y = -4;
        for (int i = 0; i < rounds; i++) {
            int first = a; a = b; b = c; c = first;
            double other = x; x = y; y = other;
        }
        return a * 100 + b * 10 + c + (long) (x * 1000);
    }

    static int labelled(int limit) {
        int sum = 0;
        outer:
        for (int i = 0; i < 6; i++) {
            int j = 0;
            do {
                if (i * j > limit) break outer;
                if ((i ^ j) == 3) continue outer;
                sum += i < j || (sum & 1) == 0 && j != 2 ? i : j;
            } while (++j < 5);
        }
        return sum;
    }

    static double manyArguments(int a, double b, long c, float d, Object e, int f, double g, long h, byte i, double j,
            char k, double l, short m, double n, float o, double p, boolean q, double r, String s, float t) {
        return a + 2 * b + 3 * c + 4 * d + (e == s ? 5 : 6) + 7 * f + 8 * g + 9 * h + 10 * i + 11 * j + 12 * k + 13 * l
            + 14 * m + 15 * n + 16 * o + 17 * p + (q ? 18 : 19) + 20 * r + s.length() + 21 * t;
    }

    static long pressure(int seed) {
        long a = seed, b = a * 3, c = b ^ 5, d = c + a, e = d * b, f = e - c, g = f ^ d, h = g + e, i = h * 7, j = i - f;
        long k = j ^ g, l = k + h, m = l * i, n = m - j, o = n ^ k, p = o + l, q = p * m, r = q - n;
        for (int round = 0; round < 3; round++) {
            a += r >> b; b ^= q / (c | 1); c += p << d; d -= o % (e | 1); e ^= fibonacci(round); f += m; g -= l; h ^= k;
            i += j; r ^= a; q += b; p -= c; o ^= d; n += e;
        }
        return a ^ b + c ^ d + e ^ f + g ^ h + i ^ j + k ^ l + m ^ n + o ^ p + q ^ r;
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        int[] keys = {-3, -2, -1, 0, 1, 3, 5, 6, 7, -1000, Integer.MIN_VALUE, Integer.MAX_VALUE, 0x7FFFFFFD};
        String[] words = {"Aa", "BB", "C#"};
        long switches = 0, loops = 0, calls = 0, pressure = 0;
        for (int i = 0; i < Show.HOT; i++) {
            int key = keys[i % keys.length];
            switches = Show.mix(switches, dense(key) * 1000 + sparse(key) * 100 + atTheTop(key) * 10 + colliding(words[i % 3]));
            loops = Show.mix(Show.mix(loops, rotating(i % 7)), labelled(i % 23));
            calls = Show.mix(calls, manyArguments(i, 0.5, -i, 1.5f, words[i % 3], key, i, 1L << 40, (byte) i, 2, (char) -i, 3,
                (short) (i * 9), 4, i, 5, i % 2 == 0, 6, "BB", -i));
            pressure = Show.mix(pressure, pressure(i));
        }
        Show.line("switches", switches);
        Show.line("loops", loops);
        Show.line("arguments", calls);
        Show.line("pressure", pressure);
        Show.line("recursion", fibonacci(23));
    }
}
