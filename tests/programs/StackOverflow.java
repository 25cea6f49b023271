// flags: -Xss512k
import java.lang.reflect.InvocationTargetException;

/** Overflow through each kind of call is caught, releases its locks, and can happen again. */
public class StackOverflow {
    interface Recursive { int call(Recursive self); }

    static final Object LOCK = new Object();
    static int depth, unwound;

    static int plain() { depth++; return plain() + 1; }
    static double wide(long a, double b, long c, double d, long e, double f, long g) { return wide(g, f, e, d, c, b, a + 1) * b + a + c + e; }
    static synchronized void locked() { synchronized (LOCK) { locked(); } }
    static void cleaningUp() { depth++; try { cleaningUp(); } finally { unwound++; } }
    static void callingNative(int[] array) { System.arraycopy(array.clone(), 0, array, 0, 1); callingNative(array); }
    static int bounded(int n) { return n == 0 ? 0 : bounded(n - 1) + 1; }

    static int catchingAtTheEdge() {
        try {
            return catchingAtTheEdge();
        } catch (StackOverflowError e) {
            return bounded(50);
        }
    }

    public static void reflective() throws Throwable {
        try {
            StackOverflow.class.getMethod("reflective").invoke(null);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int round = 0; round < 3; round++) {
            depth = 0;
            Show.failure("plain", StackOverflow::plain);
            Show.line("deep enough", depth > 2000);
        }
        Show.failure("wide", () -> wide(1, 2, 3, 4, 5, 6, 7));
        Show.failure("locked", StackOverflow::locked);
        Show.line("locks", Thread.holdsLock(LOCK), Thread.holdsLock(StackOverflow.class));
        depth = 0;
        Show.failure("finally", StackOverflow::cleaningUp);
        Show.line("each finally ran", depth == unwound);
        Recursive lambda = self -> self.call(self) + 1;
        Show.failure("lambda", () -> lambda.call(lambda));
        Show.failure("native", () -> callingNative(new int[1]));
        Show.failure("reflective", StackOverflow::reflective);
        Show.line("at the edge", catchingAtTheEdge());
        Thread large = new Thread(null, () -> Show.line("large stack", bounded(100_000)), "large", 64 << 20);
        large.start();
        large.join();
        Thread small = new Thread(null, () -> Show.failure("small stack", StackOverflow::plain), "small", 1);
        small.start();
    }
}
