import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.locks.LockSupport;

/** An interrupt ends each way of blocking, whether it comes before or during it; no permit is lost. */
public class Interrupts {
    static volatile int turn;

    static void interrupting(String label, Thread.State blocked, Show.Step step) throws InterruptedException {
        for (boolean before : new boolean[] {true, false}) {
            Thread thread = new Thread(() -> {
                if (before) Thread.currentThread().interrupt();
                Show.failure(label, step);
                Show.line("  still interrupted", Thread.interrupted());
            });
            thread.start();
            if (!before) {
                do Thread.sleep(5); while (thread.getState() != blocked);
                thread.interrupt();
            }
            thread.join();
        }
    }

    static void takeTurns(int own, Thread[] players) {
        for (int i = 0; i < 1000; i++) {
            while (turn % 2 != own) LockSupport.park();
            turn++;
            LockSupport.unpark(players[1 - own]);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Object lock = new Object();
        Thread main = Thread.currentThread();
        interrupting("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
        interrupting("wait", Thread.State.WAITING, () -> { synchronized (lock) { lock.wait(); } });
        interrupting("join", Thread.State.TIMED_WAITING, () -> main.join(1_000_000));
        interrupting("park", Thread.State.WAITING, () -> { do LockSupport.park(); while (!Thread.currentThread().isInterrupted()); });
        interrupting("queue", Thread.State.WAITING, () -> new SynchronousQueue<>().take());
        Pipe[] pipes = {Pipe.open(), Pipe.open()};
        interrupting("channel", Thread.State.RUNNABLE, () -> pipes[turn++].source().read(ByteBuffer.allocate(1)));

        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkNanos(1000);
        LockSupport.parkUntil(System.currentTimeMillis() - 5);
        Thread[] players = {main, null};
        (players[1] = new Thread(() -> takeTurns(1, players))).start();
        takeTurns(0, players);
        players[1].join();
        Show.line("turns", turn);
    }
}
