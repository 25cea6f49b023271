package app;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Fills the heap twice, and says whether a finalizer has run. */
public class Hoard {
    static final CountDownLatch FINALIZED = new CountDownLatch(1);

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() { FINALIZED.countDown(); }

    public static void main(String[] arguments) throws InterruptedException {
        new Hoard();
        for (int i = 0; i < 2; i++) {
            try {
                System.out.println(new byte[1 << 30].length);
            } catch (OutOfMemoryError e) {
                System.gc();
            }
        }
        System.out.println(ProcessHandle.current().pid());
        System.out.println(FINALIZED.await(Long.parseLong(arguments[0]), TimeUnit.MILLISECONDS));
    }
}
