import java.io.*;
import java.nio.*;

public class Resources {
    static Closeable failing(String name) {
        return () -> { throw new IOException(name); };
    }

    public static void main(String[] args) {
        try (Closeable first = failing("first"); Closeable second = failing("second")) {
            throw new IllegalStateException("body");
        } catch (IllegalStateException e) {
            for (Throwable suppressed : e.getSuppressed()) System.out.println(suppressed.getMessage());
            try {
                e.addSuppressed(e);
            } catch (IllegalArgumentException expected) {
                System.out.println("nothing suppresses itself");
            }
        } catch (IOException e) {
            throw new AssertionError("unreachable", e);
        }
        ByteBuffer bytes = ByteBuffer.allocate(8).putInt(0x01020304).flip().position(1).mark();
        System.out.println(bytes.get() + " " + bytes.reset().get() + " " + bytes.limit(3).rewind().remaining() + " " + bytes.clear().remaining());
        System.out.println(CharBuffer.wrap("abc").position(1).get() + " " + DoubleBuffer.allocate(2).put(1.5).flip().get());
    }
}
