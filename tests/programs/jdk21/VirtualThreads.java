import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

public class VirtualThreads {
    static final Object lock = new Object();
    static int guarded, turn;

    interface Task { void run(int index) throws Exception; }

    static List<Thread> start(int count, Task task) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int index = i;
            threads.add(Thread.ofVirtual().start(() -> {
                try { task.run(index); } catch (Exception e) { throw new AssertionError(e); }
            }));
        }
        return threads;
    }

    static void join(List<Thread> threads) throws Exception {
        for (Thread thread : threads) thread.join();
    }

    /** Keeps objects and numbers in every frame across a yield at the bottom. */
    static long deep(int depth, StringBuilder text, double weight, long a, long b, long c, Object d, long e) {
        int[] mine = {depth};
        if (depth == 0) {
            Thread.yield();
            return text.length() + e;
        }
        return deep(depth - 1, text.append('x'), weight + 1, b, c, a, mine, e + 1) + mine[0] + (long) weight + a;
    }

    static void parkHere() { LockSupport.park(); }

    public static void main(String[] args) throws Exception {
        CountDownLatch arrived = new CountDownLatch(5000), go = new CountDownLatch(1);
        List<Thread> parked = start(5000, i -> { arrived.countDown(); go.await(); });
        arrived.await();
        System.gc();
        go.countDown();
        join(parked);
        System.out.println("5000 parked at once");

        AtomicLong sum = new AtomicLong();
        join(start(20, i -> {
            for (int round = 0; round < 200; round++) {
                sum.addAndGet(deep(i, new StringBuilder(), 0.5, 1, 2, 3, null, round));
                if (i == 0 && round % 100 == 0) System.gc();
            }
        }));
        System.out.println("frames survive: " + sum);

        join(start(30, i -> {
            for (int round = 0; round < 50; round++) {
                synchronized (lock) {
                    int seen = guarded;
                    Thread.yield();
                    synchronized (lock) { guarded = seen + 1; }
                }
            }
        }));
        System.out.println("contended: " + guarded);

        join(start(20, i -> {
            synchronized (lock) {
                while (turn != 19 - i) lock.wait(i % 2 == 0 ? 0 : 1);
                turn++;
                lock.notifyAll();
            }
        }));
        System.out.println("turns: " + turn);

        Thread waiter = start(1, i -> {
            synchronized (lock) {
                try { lock.wait(); } catch (InterruptedException e) {
                    System.out.println("interrupted, holding the lock: " + Thread.holdsLock(lock));
                }
            }
        }).getFirst();
        while (waiter.getState() != Thread.State.WAITING) Thread.yield();
        waiter.interrupt();
        waiter.join();

        Thread sleeper = start(1, i -> parkHere()).getFirst();
        while (sleeper.getState() != Thread.State.WAITING) Thread.yield();
        System.out.println(Arrays.stream(sleeper.getStackTrace()).filter(f -> f.getClassName().equals("VirtualThreads"))
                .map(StackTraceElement::getMethodName).findFirst().orElse("no frame"));
        LockSupport.unpark(sleeper);
        sleeper.join();

        join(start(1, i -> {
            try {
                Thread.sleep(Duration.ofMillis(1));
                throw new IllegalStateException();
            } catch (IllegalStateException e) {
                StackTraceElement[] trace = e.getStackTrace();
                System.out.println("outermost: " + trace[trace.length - 1].getClassName());
            }
        }));
    }
}
