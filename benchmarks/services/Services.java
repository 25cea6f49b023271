import static java.lang.foreign.ValueLayout.*;

import java.io.RandomAccessFile;
import java.lang.foreign.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.net.*;
import java.nio.file.*;
import java.util.*;

/** Prints the best nanoseconds for each use of the runtime's services. Takes the path of the built {@code services.c}. */
public class Services {
    static final long MEASURE_NANOS = 500_000_000, ROUND_NANOS = 10_000_000;
    static final Linker LINKER = Linker.nativeLinker();
    static final FunctionDescriptor INT_TO_INT = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
    static final MethodHandle ABS = LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow("abs"), INT_TO_INT);
    static final MethodHandle REPEAT = LINKER.downcallHandle(FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT));
    static final ScopedValue<Integer> SCOPED = ScopedValue.newInstance();
    static final Object LOCK = new Object();

    static Object kept;
    static int sum;

    /** Does one thing {@code n} times. */
    interface Work { void run(int n) throws Throwable; }

    public static class Empty { }

    static class Definer extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    public static int twice(int value) { return 2 * value; }
    static native int same(int value);
    static native int readPinned(int[] array);
    static native int callBack(int count);

    static void below(int depth, Runnable work) {
        if (depth == 0) work.run();
        else below(depth - 1, work);
    }

    static void time(String name, Work work) throws Throwable {
        long end = System.nanoTime() + MEASURE_NANOS;
        double best = Double.POSITIVE_INFINITY;
        for (int n = 1; System.nanoTime() < end; ) {
            long start = System.nanoTime();
            work.run(n);
            long took = System.nanoTime() - start;
            best = Math.min(best, (double) took / n);
            if (took < ROUND_NANOS) n *= 2;
        }
        System.out.printf("%-28s %9.1f%n", name, best);
    }

    static void calls() throws Throwable {
        Method method = Services.class.getMethod("twice", int.class);
        int[] array = new int[64];
        time("Method.invoke", n -> { while (n-- > 0) sum += (int) method.invoke(null, n); });
        time("JNI call", n -> { while (n-- > 0) sum += same(n); });
        time("JNI critical array", n -> { while (n-- > 0) sum += readPinned(array); });
        time("JNI callback", n -> sum += callBack(n));
        time("foreign downcall", n -> { while (n-- > 0) sum += (int) ABS.invokeExact(n); });
        MemorySegment repeat = SymbolLookup.loaderLookup().findOrThrow("repeat");
        MemorySegment upcall = LINKER.upcallStub(MethodHandles.lookup().unreflect(method), INT_TO_INT, Arena.global());
        time("foreign upcall", n -> sum += (int) REPEAT.invokeExact(repeat, upcall, n));
    }

    static void stacks() throws Throwable {
        time("throw through 20 frames", n -> {
            while (n-- > 0) {
                try { below(20, () -> { throw new IllegalStateException(); }); } catch (IllegalStateException e) { kept = e; }
            }
        });
        time("getStackTrace, 50 frames", n -> below(50, () -> { for (int i = 0; i < n; i++) kept = new Exception().getStackTrace(); }));
        time("StackWalker, top of 500", n -> below(500, () -> {
            for (int i = 0; i < n; i++) kept = StackWalker.getInstance().walk(frames -> frames.skip(1).findFirst());
        }));
    }

    static void add() {
        synchronized (LOCK) { sum++; }
    }

    static void threads() throws Throwable {
        time("synchronized, 4 threads", n -> {
            List<Thread> threads = new ArrayList<>();
            for (int t = 0; t < 4; t++) threads.add(Thread.ofPlatform().start(() -> { for (int i = 0; i <= n / 4; i++) add(); }));
            for (Thread thread : threads) thread.join();
        });
        time("thread start and join", n -> { while (n-- > 0) Thread.ofPlatform().start(() -> sum++).join(); });
        time("virtual yield, 50 frames", n -> Thread.startVirtualThread(() -> below(50, () -> { for (int i = 0; i < n; i++) Thread.yield(); })).join());
        time("ScopedValue.get", n -> ScopedValue.where(SCOPED, 1).run(() -> { for (int i = 0; i < n; i++) sum += SCOPED.get(); }));
    }

    static void files() throws Throwable {
        byte[] bytes = Services.class.getResourceAsStream("Services$Empty.class").readAllBytes(), block = new byte[8192];
        time("define a class", n -> { while (n-- > 0) kept = new Definer().define(bytes).getConstructor().newInstance(); });
        Path path = Files.createTempFile("services", null);
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            Files.delete(path);
            time("write and read 8 KiB", n -> {
                while (n-- > 0) { file.seek(0); file.write(block); file.seek(0); file.readFully(block); }
            });
        }
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket near = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket far = server.accept()) {
            near.setTcpNoDelay(true);
            time("loopback, 512 bytes", n -> {
                while (n-- > 0) { near.getOutputStream().write(block, 0, 512); far.getInputStream().readNBytes(block, 0, 512); }
            });
        }
    }

    public static void main(String[] arguments) throws Throwable {
        System.load(Path.of(arguments[0]).toAbsolutePath().toString());
        calls();
        stacks();
        threads();
        files();
    }
}
