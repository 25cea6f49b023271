import java.nio.ByteBuffer;

/** Closing a shared arena stops a hot loop that reads it. Reflection, because JDK 21 has the API only as a preview. */
public class SharedArena {
    static volatile int rounds;

    static int sum(ByteBuffer buffer, long count) {
        int sum = 0;
        for (long i = 0; i < count; i++) sum += buffer.get((int) i & 0xfffff);
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        Class<?> arenas = Class.forName("java.lang.foreign.Arena"), segments = Class.forName("java.lang.foreign.MemorySegment");
        AutoCloseable arena = (AutoCloseable) arenas.getMethod("ofShared").invoke(null);
        // So large that freeing it unmaps it.
        Object segment = arenas.getMethod("allocate", long.class).invoke(arena, 40L << 20);
        ByteBuffer buffer = (ByteBuffer) segments.getMethod("asByteBuffer").invoke(segment);
        Thread reader = new Thread(() -> {
            try {
                for (; rounds < 2000; rounds++) sum(buffer, 100);
                System.out.println(sum(buffer, Long.MAX_VALUE));
            } catch (IllegalStateException e) {
                System.out.println(e.getMessage());
            }
        });
        reader.start();
        while (rounds < 2000) Thread.sleep(10);
        Thread.sleep(200);
        arena.close();
        reader.join();
    }
}
