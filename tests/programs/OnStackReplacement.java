/** Loops that get hot in their only call, with every kind of value and some locks live across the entry. */
public class OnStackReplacement {
    static final int LONG = 15 * Show.HOT;

    static long allKinds(String text) {
        byte small = -3; long wide = 1L << 40; float single = 0.25f; double real = 1; int[] array = {1, 2, 3};
        Object onlyAfter = new StringBuilder(text), changing = null;
        for (int i = 0; i < LONG; i++) {
            small += 7; wide ^= (long) i << (i & 31); single += 0.5f; real = real * 0.999 + array[i % 3]++;
            if (i % 50_000 == 0) changing = i % 100_000 == 0 ? new int[i % 7] : text;
        }
        return Show.mix(Show.mix(small + wide, single + real), onlyAfter.toString().length() + (changing == text ? 1 : 0));
    }

    static long nested() {
        long sum = 0;
        for (int i = 0; i < 30; i++) {
            int row = i * i;
            for (int j = 0; j < 40; j++) {
                for (int k = j; k < 300; k++) sum += row ^ k;
                row += j;
            }
            sum = Show.mix(sum, row);
        }
        for (long j = 0; j < LONG; j++) sum += j * j;
        return sum;
    }

    static synchronized boolean holdingLocks(Object outer, Object inner) {
        int sum = 0;
        synchronized (outer) {
            synchronized (inner) {
                for (int i = 0; i < LONG; i++) sum += i;
            }
            return sum != 0 && Thread.holdsLock(outer) && !Thread.holdsLock(inner);
        }
    }

    static long leftByThrow(int[] array) {
        int i = 0;
        long sum = 0;
        try {
            while (true) sum += array[i++ / 1000] + i;
        } catch (ArrayIndexOutOfBoundsException e) {
            for (int j = 0; j < LONG; j++) sum -= j % 3;
            return sum + i;
        }
    }

    static long withOperandsOnTheStack(int key) {
        return 7L * key + switch (key) {
            case 1 -> {
                long sum = 0;
                for (int i = 0; i < LONG; i++) sum += i & 5;
                yield sum;
            }
            default -> 0;
        };
    }

    public static void main(String[] arguments) {
        Show.line("all kinds", allKinds("text"));
        Show.line("nested", nested());
        Object lock = new Object();
        Show.line("locks", holdingLocks(lock, new Object()), Thread.holdsLock(lock), Thread.holdsLock(OnStackReplacement.class));
        Show.line("throw", leftByThrow(new int[300]));
        Show.line("operands", withOperandsOnTheStack(1));
    }
}
