import java.util.concurrent.Phaser;

/** Deadlocks two threads, sends itself SIGQUIT, and exits at the end of its input. */
public class Stuck {
    static final Phaser BOTH = new Phaser(2);

    static void lockBoth(Object first, Object second) {
        synchronized (first) {
            BOTH.arriveAndAwaitAdvance();
            synchronized (second) {
                throw new AssertionError();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread left = new Thread(() -> lockBoth("a", "b"), "left"), right = new Thread(() -> lockBoth("b", "a"), "right");
        left.start();
        right.start();
        while (left.getState() != Thread.State.BLOCKED || right.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        new ProcessBuilder("sh", "-c", "kill -QUIT $PPID").start().waitFor();
        System.in.read();
        System.exit(0);
    }
}
