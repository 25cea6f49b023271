import java.util.ArrayList;
import java.util.List;

/** No wake-up is lost when platform and virtual threads share a monitor, and yield, wait and notify in it. */
public class ContendedMonitors {
    static final Object LOCK = new Object();
    static int count;

    static void work() {
        for (int i = 0; i < 1000; i++) {
            synchronized (LOCK) {
                int before = count;
                if (i % 97 == 0) Thread.yield();
                synchronized (LOCK) { count = before + 1; }
                if (i % 13 == 0) LOCK.notify();
                try {
                    if (i % 251 == 0) LOCK.wait(1);
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            threads.add((i % 4 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).start(ContendedMonitors::work));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(count);
    }
}
