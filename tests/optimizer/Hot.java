import java.util.function.IntToLongFunction;

class Hot {
    static final int[] NUMBERS = new int[200];
    static Object kept;

    static {
        for (int i = 0; i < NUMBERS.length; i++) NUMBERS[i] = (i * 0x9E3779B9 >>> 20) * i % 1009;
    }

    /** Calls each until it is optimized, and prints a checksum. */
    static void run(IntToLongFunction... subjects) {
        for (IntToLongFunction subject : subjects) {
            long sum = 0;
            for (int i = 0; i < 4000; i++) sum = sum * 31 + subject.applyAsLong(i);
            System.out.println(sum);
        }
    }
}
