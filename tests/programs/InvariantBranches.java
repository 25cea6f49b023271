/** Loops with branches that they do not affect, left in every way, with their values in use afterwards. */
public class InvariantBranches {
    static class Total {
        int value;

        synchronized void add(int amount) { value += amount; }
    }

    static final int[] NUMBERS = java.util.stream.IntStream.range(0, 90).map(i -> i * i * 37 % 101).toArray();

    static long exits(int[] values, boolean doubles, Object source, int stop) {
        long sum = 0;
        int i = 0, last = -1;
        search: {
            for (; i < 80; i++) {
                last = doubles ? 2 * values[i] : i;
                if (last == stop) break search;
                if (source instanceof Total total) sum += total.value;
                if (sum % 211 == 210) return -sum - last;
                switch (last % 97) {
                    case 95: break search;
                    case 96: sum--;
                    default: sum = sum * 3 + last;
                }
            }
            sum ^= i;
        }
        return sum + 1000L * i + values[last % 90];
    }

    static long nested(int[] values, int rounds, int divisor) {
        long sum = 0;
        Total local = new Total();
        for (int round = 0, carried = 1; round < rounds; round++) {
            int i = 0;
            do {
                carried += round % 2 == 0 ? values[i] / divisor : -i;
                local.add(carried);
            } while (++i < 40 && carried != 77);
            for (int j = 0; j < i; j++) sum += rounds > 2 ? carried ^ j : local.value;
        }
        return sum + local.value;
    }

    public static void main(String[] arguments) {
        Total total = new Total();
        total.add(3);
        Object[] sources = {total, "text", null};
        long sum = 0;
        for (int i = 0; i < Show.HOT; i++) {
            sum = Show.mix(sum + exits(NUMBERS, i % 2 == 0, sources[i % 3], i % 300), nested(NUMBERS, 1 + i % 4, 1 + i % 7));
        }
        Show.line("hot", sum);
        Show.line("no array is needed", nested(null, 0, 0));
        Show.failure("short", () -> exits(new int[50], true, null, -5));
        Show.failure("zero", () -> nested(NUMBERS, 3, 0));
    }
}
