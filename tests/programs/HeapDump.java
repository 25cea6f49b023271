import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;

/** A heap dump is well-formed HPROF, with the program's objects and their values. */
public class HeapDump {
    record Needle(long mark, int[] large) {}

    static final Map<Long, String> NAMES = new HashMap<>(), CLASSES = new HashMap<>();
    static ByteBuffer file;
    static int idSize;

    static long id() {
        return idSize == 4 ? file.getInt() : file.getLong();
    }

    static void skip(int bytes) {
        file.position(file.position() + bytes);
    }

    static int sizeOf(int type) {
        return type == 2 ? idSize : 1 << (type & 3);
    }

    static void readHeapRecord() {
        int tag = file.get() & 255;
        skip(idSize);
        switch (tag) {
            case 0xff, 5, 7 -> {}
            case 1 -> skip(idSize);
            case 4, 6 -> skip(4);
            case 2, 3, 8 -> skip(8);
            case 0x20 -> {
                skip(6 * idSize + 10);
                for (int count = file.getChar(); count > 0; count--) {
                    Objects.requireNonNull(NAMES.get(id()));
                    skip(sizeOf(file.get()));
                }
                skip(file.getChar() * (idSize + 1));
            }
            case 0x21 -> {
                skip(4);
                boolean isNeedle = CLASSES.get(id()).endsWith("$Needle");
                ByteBuffer values = file.slice(file.position() + 4, file.getInt());
                skip(values.limit());
                if (isNeedle) Show.line("needle", values.getLong(0) == 1234567890123L || values.getLong(idSize) == 1234567890123L);
            }
            case 0x22 -> {
                skip(4);
                skip((file.getInt() + 1) * idSize);
            }
            case 0x23 -> {
                skip(4);
                int length = file.getInt(), size = sizeOf(file.get());
                skip(length * size);
                if (length == 700_001) largeEnd = file.getInt(file.position() - 4);
            }
            default -> throw new AssertionError(tag);
        }
    }

    static int largeEnd;

    public static void main(String[] arguments) throws Exception {
        Needle needle = new Needle(1234567890123L, new int[700_001]);
        needle.large[700_000] = 77;
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        bean.dumpHeap("a.hprof", true);
        Show.failure("again", () -> bean.dumpHeap("a.hprof", true));
        file = ByteBuffer.wrap(Files.readAllBytes(Path.of("a.hprof")));
        Show.line("header", new String(file.array(), 0, 18));
        idSize = file.getInt(19);
        file.position(31);
        while (file.hasRemaining()) {
            int tag = file.get(), end = file.position() + 8 + file.getInt(file.position() + 4);
            skip(8);
            if (tag == 1) NAMES.put(id(), new String(file.array(), file.position(), end - file.position()));
            if (tag == 2) {
                skip(4);
                long mirror = id();
                skip(4);
                CLASSES.put(mirror, NAMES.get(id()));
            }
            while (tag == 0x1c && file.position() < end) readHeapRecord();
            if (file.position() > end) throw new AssertionError("a record is longer than it says");
            file.position(end);
        }
        Show.line("array", largeEnd == needle.large[700_000]);
    }
}
