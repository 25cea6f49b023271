import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

public class Locks {
    static final int[] NUMBERS = Inputs.ints(100_000, 1000);
    static final ThreadLocal<long[]> PER_THREAD = ThreadLocal.withInitial(() -> new long[1]);

    static class Account {
        private long balance;

        synchronized void add(long amount) { balance += amount; }
        synchronized long balance() { return balance; }
    }

    public static long uncontended() {
        Account[] accounts = new Account[1000];
        for (int i = 0; i < accounts.length; i++) accounts[i] = new Account();
        for (int i = 1; i < NUMBERS.length; i++) accounts[NUMBERS[i]].add(accounts[NUMBERS[i - 1]].balance() % 7 + i);
        return accounts[500].balance();
    }

    public static long localBuffers() {
        long sum = 0;
        for (int i = 0; i < 30_000; i++) sum += new StringBuffer().append("id").append(NUMBERS[i]).append(';').toString().length();
        return sum;
    }

    public static long contended() throws InterruptedException {
        Account account = new Account();
        Runnable deposits = () -> { for (int amount : NUMBERS) account.add(amount); };
        Thread other = new Thread(deposits);
        other.start();
        deposits.run();
        other.join();
        return account.balance();
    }

    public static long concurrentLibrary() {
        ConcurrentHashMap<Integer, AtomicLong> counters = new ConcurrentHashMap<>();
        ReentrantLock lock = new ReentrantLock();
        PER_THREAD.remove();
        for (int number : NUMBERS) {
            long count = counters.computeIfAbsent(number, key -> new AtomicLong()).incrementAndGet();
            lock.lock();
            try {
                PER_THREAD.get()[0] += count;
            } finally {
                lock.unlock();
            }
        }
        return PER_THREAD.get()[0];
    }
}
