import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** `Thread.stop`, `suspend` and `resume` work on JDK 17. Later libraries refuse or lack them. */
public class ThreadControl {
    static final Object LOCK = new Object();
    static volatile long count;

    static void call(Thread thread, String method) throws Exception {
        Thread.class.getMethod(method).invoke(thread);
    }

    static void check(String what, boolean holds) {
        if (!holds) throw new AssertionError(what);
    }

    static void stop(String name, Show.Step body) throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        Throwable[] thrown = {null};
        Thread thread = new Thread(() -> {
            try {
                started.countDown();
                body.run();
            } catch (Throwable e) {
                thrown[0] = e;
            }
        });
        thread.start();
        started.await();
        Thread.sleep(50);
        call(thread, "stop");
        thread.join();
        check(name + ": " + thrown[0], thrown[0].getClass().getName().equals("java.lang.ThreadDeath"));
    }

    static void suspend() throws Exception {
        Thread thread = new Thread(() -> { while (true) count++; });
        thread.start();
        while (count == 0) Thread.sleep(1);
        call(thread, "suspend");
        long before = count;
        Thread.sleep(30);
        check("suspended", count == before && ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId()).isSuspended());
        call(thread, "resume");
        while (count == before) Thread.sleep(1);
        call(thread, "stop");
        thread.join();
    }

    public static void main(String[] arguments) throws Exception {
        if (Runtime.version().feature() == 17) {
            suspend();
            stop("loop", () -> { while (true) count++; });
            stop("locked", () -> { synchronized (LOCK) { while (true) count += Long.bitCount(count); } });
            stop("sleep", () -> Thread.sleep(100_000));
            stop("wait", () -> { synchronized (LOCK) { LOCK.wait(); } });
            stop("park", () -> { while (true) LockSupport.park(); });
        }
        synchronized (LOCK) {
            System.out.println("the lock is free");
        }
    }
}
