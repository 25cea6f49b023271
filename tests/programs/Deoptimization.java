import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

/** Each thing that compiled code may assume is made false, also while that code is on the stack. */
public class Deoptimization {
    static class Shape { int sides() { return 3; } }
    static class Square extends Shape { int sides() { return 4; } }
    interface Source { int next(); }
    static class Ones implements Source { public int next() { return 1; } }
    static class Twos implements Source { public int next() { return 2; } }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle THROUGH_SITE = SITE.dynamicInvoker();
    static Shape shape = new Shape();
    static volatile Source source = new Ones();
    static int effects;

    static Object create(String name) throws ReflectiveOperationException {
        return Class.forName("Deoptimization$".concat(name)).getDeclaredConstructor().newInstance();
    }

    static double rare(int i, double scale) {
        effects++;
        return i == Show.HOT ? -scale : scale;
    }

    static synchronized long inlinedFrames(int i, Object lock) {
        long before = (long) i << 35;
        float half = i / 2f;
        synchronized (lock) {
            return before + (long) (half * rare(i, half + 1)) + (Thread.holdsLock(lock) ? effects : 0);
        }
    }

    static double loadsSubclass(int i) throws ReflectiveOperationException {
        if (i % 1000 == 0) shape = (Shape) create(i == 2 * Show.HOT ? "Square" : "Shape");
        return i / 4.0;
    }

    static double aroundTheLoad(int i) throws ReflectiveOperationException {
        return shape.sides() * 10 + loadsSubclass(i) + shape.sides();
    }

    static int lengths(Object value, int[] array, int index) {
        effects++;
        return (value instanceof CharSequence text ? text.length() : -1) + (array == null ? 0 : array[index]);
    }

    static int throughSite() throws Throwable { return (int) THROUGH_SITE.invokeExact(); }

    public static void main(String[] arguments) throws Throwable {
        Object lock = new Object();
        long sum = 0;
        for (int i = 0; i < Show.HOT + 10; i++) sum = Show.mix(sum, inlinedFrames(i, lock));
        Show.line("untaken branch", sum, effects, Thread.holdsLock(lock));

        for (int i = 0; i < 2 * Show.HOT + 10; i++) sum = Show.mix(sum, aroundTheLoad(i));
        Show.line("new subclass", sum);

        int[] array = {5};
        for (int i = 0; i < Show.HOT; i++) sum += lengths("abc", array, 0);
        Show.line("new types", sum, lengths(new StringBuilder("a"), array, 0), lengths(null, array, 0), lengths(1, null, 0));
        Show.failure("first failure", () -> lengths("", array, 1));
        Show.line("effects", effects);

        for (int i = 0; i < Show.HOT; i++) sum += throughSite();
        SITE.setTarget(MethodHandles.constant(int.class, 2));
        Show.line("new call site target", throughSite());

        Thread spinner = new Thread(() -> { while (source.next() == 1) effects++; });
        spinner.start();
        Thread.sleep(50);
        source = (Source) create("Twos");
        spinner.join();
        Show.line("new implementation seen by another thread", source.next());
    }
}
