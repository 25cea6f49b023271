import java.util.Random;

/** Seeded input data. */
final class Inputs {
    static int[] ints(int count, int bound) {
        Random random = new Random(count + bound);
        int[] values = new int[count];
        for (int i = 0; i < count; i++) values[i] = random.nextInt(bound);
        return values;
    }

    static double[] doubles(int count) {
        Random random = new Random(count);
        double[] values = new double[count];
        for (int i = 0; i < count; i++) values[i] = random.nextDouble() - 0.5;
        return values;
    }

    /** Words of which a few are common and many are rare, as in prose. */
    static String[] words(int count) {
        String[] syllables = "ka lo mi ren su ta vor ex in ul pra do gen ost wy be".split(" ");
        Random random = new Random(count);
        String[] words = new String[count];
        for (int i = 0; i < count; i++) {
            StringBuilder word = new StringBuilder();
            for (int rank = random.nextInt(1 << (1 + random.nextInt(14))) + 1; rank > 0; rank >>= 4) word.append(syllables[rank & 15]);
            words[i] = word.toString();
        }
        return words;
    }
}
