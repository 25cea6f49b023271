import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;

/** Touching a mapped file past its new end is an error, which may come a little late, and never a crash. */
public class TruncatedMapping {
    static long sum(MappedByteBuffer buffer) {
        long sum = 0;
        for (int index = 0; index < 64; index += 8) sum += buffer.getLong(index);
        return sum;
    }

    static void expectError(String label, Runnable access) {
        Show.failure(label, () -> {
            access.run();
            for (int round = 0; round < 100; round++) Thread.sleep(1, new Object().toString().length());
        });
    }

    public static void main(String[] arguments) throws Exception {
        Path path = Files.write(Path.of("mapped"), new byte[1 << 16]);
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            for (int round = 0; round < Show.HOT; round++) sum(buffer);
            file.truncate(0);
            expectError("read", () -> sum(buffer));
            expectError("write", () -> buffer.putInt(5000, 1));
            expectError("copy", () -> buffer.get(0, new byte[300]));
            file.write(java.nio.ByteBuffer.wrap(new byte[] {0, 0, 0, 0, 0, 0, 0, 7}), 0);
            Show.line("grown again", sum(buffer));
        }
    }
}
