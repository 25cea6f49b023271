import java.lang.ref.WeakReference;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/** Many threads swap self-checking objects through one table, with weak references, locks and pinned arrays. */
public class Crowd {
    record Parcel(byte[] bytes, int sum, Parcel inner, WeakReference<Parcel> weak) {
        static Parcel of(SplittableRandom random, Parcel inner) {
            byte[] bytes = new byte[random.nextInt(200) == 0 ? 50_000 : 8 + random.nextInt(300)];
            bytes[0] = (byte) random.nextInt();
            bytes[bytes.length - 1] = (byte) random.nextInt();
            return new Parcel(bytes, sum(bytes), inner, new WeakReference<>(inner));
        }

        static int sum(byte[] bytes) {
            return bytes.length + 31 * bytes[0] + bytes[bytes.length - 1];
        }

        synchronized void check() {
            if (sum != sum(bytes) || weak.get() != inner) throw new AssertionError("a damaged parcel");
            if (inner != null) inner.check();
        }
    }

    static final AtomicReferenceArray<Parcel> TABLE = new AtomicReferenceArray<>(4_000);

    static void work(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        for (int i = 0; i < 4_000; i++) {
            // How many concurrent cycles fit into the run depends on the scheduler.
            if (seed == 0 && i % 1_000 == 999) System.gc();
            Parcel taken = TABLE.getAndSet(random.nextInt(TABLE.length()), null);
            if (taken != null) taken.check();
            Parcel parcel = Parcel.of(random, random.nextInt(3) == 0 ? null : taken);
            new CRC32().update(parcel.bytes);
            TABLE.set(random.nextInt(TABLE.length()), parcel);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        Thread[] threads = IntStream.range(0, 24).mapToObj(seed -> new Thread(() -> work(seed))).toArray(Thread[]::new);
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
        System.out.println("intact");
    }
}
