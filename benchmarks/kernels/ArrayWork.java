import java.nio.ByteBuffer;
import java.util.Arrays;

public class ArrayWork {
    static final int[] NUMBERS = Inputs.ints(65_536, 1 << 24);
    static final double[] REALS = Inputs.doubles(128 * 128);

    public static long sorting() {
        int[] copy = Arrays.copyOf(NUMBERS, 30_000);
        Arrays.sort(copy);
        long sum = 0;
        for (int i = 0; i < 10_000; i++) sum += Arrays.binarySearch(copy, NUMBERS[i * 6]);
        return sum;
    }

    public static long sieve() {
        boolean[] composite = new boolean[1_000_000];
        long sum = 0;
        for (int i = 2; i < composite.length; i++) {
            if (composite[i]) continue;
            sum += i;
            for (int multiple = 2 * i; multiple < composite.length; multiple += i) composite[multiple] = true;
        }
        return sum;
    }

    public static long matrixProduct() {
        int n = 128;
        double[][] a = new double[n][], product = new double[n][n];
        for (int i = 0; i < n; i++) a[i] = Arrays.copyOfRange(REALS, i * n, i * n + n);
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < n; k++) {
                for (int j = 0; j < n; j++) product[i][j] += a[i][k] * a[k][j];
            }
        }
        return Arrays.deepHashCode(product);
    }

    public static long editDistance() {
        int n = 700;
        int[][] cost = new int[n + 1][n + 1];
        for (int i = 0; i <= n; i++) cost[i][0] = cost[0][i] = i;
        for (int i = 1; i <= n; i++) {
            for (int j = 1; j <= n; j++) {
                int replace = cost[i - 1][j - 1] + (NUMBERS[i] % 4 == NUMBERS[n + j] % 4 ? 0 : 1);
                cost[i][j] = Math.min(replace, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
        }
        return cost[n][n];
    }

    public static long pixels() {
        int[] image = NUMBERS.clone(), histogram = new int[256];
        byte[] grey = new byte[image.length];
        long sum = 0;
        for (int round = 0; round < 10; round++) {
            for (int i = 0; i < image.length; i++) image[i] = (image[i] >> 1 & 0x7F7F7F) + (NUMBERS[i] >> 2 & 0x3F3F3F);
            for (int i = 0; i < image.length; i++) grey[i] = (byte) ((image[i] >> 16) * 77 + (image[i] >> 8 & 255) * 179 >> 8);
            for (byte level : grey) histogram[level & 255]++;
            for (int pixel : image) sum += pixel;
        }
        return sum + Arrays.hashCode(histogram);
    }

    public static long binaryEncoding() {
        ByteBuffer buffer = ByteBuffer.allocate(NUMBERS.length * 14);
        for (int number : NUMBERS) {
            for (; number >= 128; number >>>= 7) buffer.put((byte) (number | 128));
            buffer.put((byte) number).putLong(number * 31L).putShort((short) number);
        }
        long sum = 0;
        for (buffer.flip(); buffer.hasRemaining(); sum += buffer.getLong() + buffer.getShort()) {
            while (buffer.get() < 0) sum++;
        }
        return sum;
    }
}
