import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntFunction;

/** Replaces objects of all sizes, class loaders and threads, with a steady live size. Usage: Churn SECONDS. */
public final class Churn {
    public static final class Plugin implements IntFunction<Object> {
        static final long[] TABLE = new long[256];

        @Override
        public Object apply(int size) {
            return new Object[] {this, ("plugin " + size).intern(), new byte[size]};
        }
    }

    static final class Loader extends ClassLoader {
        @SuppressWarnings("unchecked")
        IntFunction<Object> load(byte[] bytes) throws ReflectiveOperationException {
            return (IntFunction<Object>) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws IOException, ReflectiveOperationException, InterruptedException {
        byte[] bytes;
        try (InputStream in = Churn.class.getResourceAsStream("Churn$Plugin.class")) {
            bytes = in.readAllBytes();
        }
        Map<Integer, Object> cache = new HashMap<>();
        SplittableRandom random = new SplittableRandom(1);
        long end = System.nanoTime() + Integer.parseInt(args[0]) * 1_000_000_000L;
        while (System.nanoTime() < end) {
            IntFunction<Object> plugin = new Loader().load(bytes);
            Thread worker = new Thread(() -> {
                for (int i = 0; i < 2_000; i++) {
                    cache.put(random.nextInt(50_000), plugin.apply(random.nextInt(i == 0 ? 500_000 : 2_000)));
                }
            });
            worker.start();
            worker.join();
        }
        System.out.println(cache.size());
    }
}
