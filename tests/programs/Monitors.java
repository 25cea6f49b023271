import java.util.ArrayDeque;
import java.util.Queue;

/** Mutual exclusion, deep recursion, waiting, and locks on objects that are hashed and moved. */
public class Monitors {
    static int counter;

    static synchronized void increment() { counter++; }

    static boolean nested(Object lock, int depth) throws InterruptedException {
        synchronized (lock) {
            if (depth == 0) lock.wait(1);
            return (depth == 0 || nested(lock, depth - 1)) && Thread.holdsLock(lock);
        }
    }

    static class Channel {
        private final Queue<Integer> items = new ArrayDeque<>();

        synchronized void put(int item) throws InterruptedException {
            while (items.size() == 4) wait();
            items.add(item);
            notifyAll();
        }

        synchronized int take() throws InterruptedException {
            while (items.isEmpty()) wait();
            notifyAll();
            return items.remove();
        }
    }

    static Thread started(Show.Step body) {
        Thread thread = new Thread(() -> {
            try { body.run(); } catch (Throwable e) { Show.line("unexpected", e); }
        });
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        int[][] cells = new int[8][1];
        Thread[] threads = new Thread[4];
        for (int t = 0; t < threads.length; t++) {
            threads[t] = started(() -> {
                for (int i = 0; i < Show.HOT; i++) {
                    increment();
                    int[] cell = cells[i % 8];
                    synchronized (cell) {
                        cell[0] += i % 1000 == 0 && cell.hashCode() != System.identityHashCode(cell) ? 0 : 1;
                    }
                }
            });
        }
        System.gc();
        for (Thread thread : threads) thread.join();
        Show.line("counted", counter, cells);

        Object lock = new Object();
        int hash = lock.hashCode();
        Show.line("nested", nested(lock, 600), Thread.holdsLock(lock));
        synchronized (lock) {
            Thread blocked = started(() -> { synchronized (lock) { counter = -1; } });
            while (blocked.getState() != Thread.State.BLOCKED) Thread.yield();
            System.gc();
            Show.line("held through a collection", counter, lock.hashCode() == hash);
            while (counter != -1) lock.wait(1);
        }

        Channel channel = new Channel();
        for (int t = 0; t < 2; t++) started(() -> { for (int i = 1; i <= 500; i++) channel.put(i); });
        int sum = 0;
        for (int i = 0; i < 1000; i++) sum += channel.take();
        Show.line("passed", sum);
        Show.failure("wait without the lock", lock::wait);
        Show.failure("notify without the lock", lock::notify);
        Show.failure("negative time", () -> { synchronized (lock) { lock.wait(-1); } });
    }
}
