import java.nio.ByteBuffer;
import java.util.*;

/** JNI as a third-party library uses it. The arguments are the library, and `crash` to fault in it. */
public class Jni {
    static class Base {
        static long count = 1L << 40;
        byte small;

        double scale(float factor) {
            return factor;
        }
    }

    static class Derived extends Base {
        volatile double real;

        Derived(byte small, double real) {
            this.small = small;
            this.real = real;
        }

        @Override
        double scale(float factor) {
            return real * factor;
        }
    }

    static final List<String> VISITS = new ArrayList<>();
    static volatile Object sink;
    static volatile boolean done;

    static native int registered(int value);
    static native int over_loaded(int value);
    static native int over_loaded(String[] values);
    static native void missing(int value);
    static native byte narrow(int value);
    static synchronized native float half(float value);
    static native String[] passOn(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object l,
            float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, int i2, long j2);
    static native String objects();
    static native String strings(String text);
    static native void releaseModes(long[] array);
    static native void fillCritically(int[] array, int value);
    static native void fail(int how);
    static native Object locals();
    static native int holdWeakly(Object object);
    static native Object weaklyHeld();
    static native ByteBuffer reverse(ByteBuffer buffer);
    static native void visitFromThreads(Object lock);
    static native void recurse();
    static native void crash();

    static String many(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object l,
            float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, int i2, long j2) {
        collect();
        return List.of(z, b, (int) c, s, i, j, f, d, l, f2, d2, f3, d3, f4, d4, f5, d5, i2, j2).toString();
    }

    static void collect() {
        System.gc();
    }

    static void thrower() {
        throw new IllegalStateException("from Java");
    }

    static void visited(Object lock) {
        Thread thread = Thread.currentThread();
        VISITS.add(List.of(thread.getName(), thread.isDaemon(), Thread.holdsLock(lock)).toString());
    }

    static boolean criticalsSurviveCollection() throws InterruptedException {
        Thread churn = new Thread(() -> {
            while (!done) sink = new byte[2000];
        });
        churn.start();
        boolean intact = true;
        for (int round = 1; round <= 300; round++) {
            int[] array = new int[1000];
            fillCritically(array, round);
            for (int element : array) intact &= element == 200 * round;
        }
        done = true;
        churn.join();
        return intact;
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        if (arguments.length > 1) crash();
        Show.line("linking", registered(21), over_loaded(0), over_loaded(null), narrow(0x1ff), half(3));
        Show.message("missing", () -> missing(0));
        String[] echoes = passOn(true, (byte) -1, '\uffff', (short) -2, -3, -4L << 33, 0.5f, 1.5, new StringBuilder("l"),
                2.5f, 3.5, 4.5f, 5.5, 6.5f, 7.5, 8.5f, 9.5, -5, -6);
        for (String echo : echoes) Show.line("arguments", echo);
        Show.line("objects", objects());
        Show.line("strings", strings("\u20aca\0\ud83d\ude00").chars().mapToObj(Integer::toHexString).toList());
        long[] array = new long[3];
        releaseModes(array);
        Show.line("arrays", array, criticalsSurviveCollection());
        for (int how = 0; how <= 6; how++) {
            int chosen = how;
            Show.message("failure", () -> fail(chosen));
        }
        Show.line("locals", locals());

        sink = new StringBuilder("weak");
        int kinds = holdWeakly(sink);
        collect();
        Show.line("weak", kinds, weaklyHeld() == sink);
        sink = null;
        collect();
        Show.line("cleared", weaklyHeld());

        Show.line("buffer", Integer.toHexString(reverse(ByteBuffer.allocateDirect(4).putInt(0x11223344)).getInt()));
        visitFromThreads(VISITS);
        synchronized (VISITS) {
            Show.line("threads", VISITS);
        }
        Show.failure("recursion", Jni::recurse);
    }
}
