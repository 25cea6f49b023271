import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.Semaphore;

/** Weak, soft and phantom references, finalizers that resurrect, and cleaners. */
public class References {
    static final Semaphore events = new Semaphore(0);
    static volatile Object resurrected;

    static class Phoenix {
        final int[] payload = {1, 2, 3};

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            resurrected = this;
            events.release();
            throw new IllegalStateException("ignored");
        }
    }

    static class Counted {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() { events.release(); }
    }

    static void collectUntil(int count) throws InterruptedException {
        do System.gc(); while (!events.tryAcquire(count, 20, java.util.concurrent.TimeUnit.MILLISECONDS));
    }

    static Reference<?> collected(ReferenceQueue<Object> queue) throws InterruptedException {
        while (true) {
            System.gc();
            Reference<?> reference = queue.remove(20);
            if (reference != null) return reference;
        }
    }

    static Reference<?>[] watch(Object object, ReferenceQueue<Object> queue) {
        return new Reference<?>[] {new WeakReference<>(object), new PhantomReference<>(object, queue)};
    }

    static void neverEscapes() { new Counted(); }

    public static void main(String[] arguments) throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Object kept = new Object();
        Reference<Object> strong = new WeakReference<>(kept, queue), weak = new WeakReference<>(new Object(), queue);
        Reference<Object> soft = new SoftReference<>(new int[10]), behindSoft = new WeakReference<>(soft.get());
        Show.line("weak", collected(queue) == weak, weak.get(), strong.refersTo(kept), behindSoft.get() == soft.get(), soft.get() != null);
        strong.clear();

        Reference<?>[] phoenix = watch(new Phoenix(), queue);
        collectUntil(1);
        Show.line("resurrected", ((Phoenix) resurrected).payload, phoenix[0].get(), phoenix[1].refersTo(null), queue.poll());
        resurrected = null;
        Show.line("finalized once", collected(queue) == phoenix[1], resurrected, phoenix[1].refersTo(null));

        for (int i = 0; i < Show.HOT; i++) neverEscapes();
        collectUntil(Show.HOT);
        Cleaner.create().register(new Object(), events::release);
        collectUntil(1);
        Show.line("finalizers and cleaner ran", events.availablePermits());

        Map<Object, Integer> map = new WeakHashMap<>();
        List<Object> keys = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            keys.add(new Object());
            map.put(keys.get(keys.size() - 1), i);
            if (i % 10 != 0) keys.remove(keys.size() - 1);
        }
        while (map.size() > keys.size()) {
            System.gc();
            Thread.sleep(5);
        }
        Show.line("weak map", map.size(), map.get(keys.get(99)));
    }
}
