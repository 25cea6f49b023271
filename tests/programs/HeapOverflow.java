// flags: -Xmx24m -XX:MaxDirectMemorySize=4m -Dsun.nio.MaxDirectMemorySize=1K
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A full heap throws, only after soft references are cleared, and the program can go on. */
public class HeapOverflow {
    static Object[] hoard;

    static boolean fill(int size) {
        try {
            while (true) hoard = new Object[] {hoard, new byte[size]};
        } catch (OutOfMemoryError e) {
            hoard = null;
            return true;
        }
    }

    public static void main(String[] arguments) {
        SoftReference<byte[]> soft = new SoftReference<>(new byte[1 << 20]);
        Show.line("recovered", fill(500), fill(300_000), fill(20_000), soft.get());
        Show.message("one large array", () -> hoard = new Object[100_000_000]);
        Show.failure("size that overflows", () -> hoard = new long[Integer.MAX_VALUE][1]);
        Show.failure("bytes that overflow", () -> hoard = new Object[] {new long[0x2000_0001]});
        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 200; i++) cache.add(new SoftReference<>(new byte[400_000]));
        Show.line("soft cache", cache.size(), new byte[12 << 20].length);
        int direct = 0;
        for (int i = 0; i < 12; i++) direct += ByteBuffer.allocateDirect(1 << 20).capacity() >> 20;
        Show.line("direct buffers freed by cleaners", direct);
    }
}
