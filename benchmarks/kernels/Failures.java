public class Failures {
    static final int[] NUMBERS = Inputs.ints(20_000, 1000);
    static final String[] FIELDS = {"12", "3400", "n/a", "-7", "99999", "1e3", "0", "42"};

    static final class Backtrack extends Exception {
        Backtrack() { super(null, null, false, false); }
    }

    static int descend(int depth, int number) throws Backtrack {
        if (depth > 0) return descend(depth - 1, number) + 1;
        if (number % 8 == 0) throw new Backtrack();
        return number;
    }

    public static long withStackTraces() {
        long sum = 0;
        for (int i = 0; i < 8000; i++) {
            try {
                sum += Integer.parseInt(FIELDS[NUMBERS[i] % FIELDS.length]);
            } catch (NumberFormatException e) {
                sum += e.getMessage().length();
            }
        }
        return sum;
    }

    public static long asControlFlow() {
        long sum = 0;
        for (int number : NUMBERS) {
            try {
                sum += descend(number % 6, number);
            } catch (Backtrack e) {
                sum--;
            } finally {
                sum ^= number;
            }
        }
        return sum;
    }
}
