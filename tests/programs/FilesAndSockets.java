import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;

/** The JDK's native libraries through JNI: files, mappings, zlib, and a loopback connection to ourselves. */
public class FilesAndSockets {
    public static void main(String[] arguments) throws Exception {
        Path file = Files.createDirectories(Path.of("a b", "c")).resolve("d\u00e9j\u00e0 \u4e16.txt");
        Files.write(file, List.of("one", "two"));
        try (Writer writer = new FileWriter(file.toFile(), true)) { writer.write("three\n"); }
        Show.line("file", Files.readAllLines(file), Files.size(file), file.getParent().toFile().list()[0].length());
        Show.message("missing", () -> new FileInputStream("absent").close());
        Show.failure("not empty", () -> Files.delete(file.getParent()));
        try (RandomAccessFile random = new RandomAccessFile("mapped", "rw")) {
            MappedByteBuffer map = random.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 8L * Show.HOT);
            for (int i = 0; i < Show.HOT; i++) map.putLong((long) i * i);
            random.seek(8 * 1000);
            Show.line("mapped", random.readLong());
        }

        byte[] content = Files.readAllBytes(Path.of("mapped"));
        Thread collector = new Thread(() -> { for (int i = 0; i < 3; i++) System.gc(); });
        collector.start();
        try (ZipOutputStream zip = new ZipOutputStream(new FileOutputStream("a.zip"))) {
            zip.putNextEntry(new ZipEntry("entry"));
            zip.write(content);
        }
        try (ZipFile zip = new ZipFile("a.zip")) {
            ZipEntry entry = zip.getEntry("entry");
            Show.line("zip", entry.getCrc(), Arrays.equals(zip.getInputStream(entry).readAllBytes(), content));
        }
        Show.line("module resource", Object.class.getResourceAsStream("Object.class").readNBytes(4));

        try (ServerSocketChannel server = ServerSocketChannel.open(); Selector selector = Selector.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)).configureBlocking(false);
            server.register(selector, SelectionKey.OP_ACCEPT);
            try (Socket client = new Socket(Proxy.NO_PROXY)) {
                client.connect(server.getLocalAddress());
                selector.select();
                try (SocketChannel accepted = server.accept()) {
                    client.setSoTimeout(5);
                    Show.failure("nothing yet", () -> client.getInputStream().read());
                    accepted.write(ByteBuffer.wrap("over loopback".getBytes()));
                }
                client.setSoTimeout(0);
                Show.line("socket", new String(client.getInputStream().readAllBytes()));
            }
        }
    }
}
