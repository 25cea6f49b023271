import java.io.*;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.function.IntUnaryOperator;

/** Loaders die even when compiled code, profiles and lookup tables of other classes have met their classes. */
public class ClassUnloading {
    public abstract static class Base implements IntUnaryOperator {
        public int round;
    }

    public interface Marker {}

    public static class Plugin extends Base implements Marker {
        static final int[] TABLE = {3, 5, 7, 11};
        static final Object PROBE = "a string";

        public int applyAsInt(int value) {
            IntUnaryOperator lookUp = index -> TABLE[index & 3];
            return lookUp.applyAsInt(value) + round + (PROBE instanceof Marker ? 100 : 0);
        }
    }

    static class Isolating extends ClassLoader {
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.endsWith("$Plugin") && !name.endsWith("$Marker")) return super.loadClass(name, resolve);
            try (InputStream in = getSystemResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    static long drive(IntUnaryOperator operator, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += operator.applyAsInt(i);
        return sum;
    }

    static long sum;

    static WeakReference<ClassLoader> use(int round) throws Exception {
        ClassLoader loader = new Isolating();
        Base plugin = (Base) loader.loadClass("ClassUnloading$Plugin").getConstructor().newInstance();
        plugin.round = round;
        sum += drive(plugin, 30_000);
        return new WeakReference<>(loader);
    }

    public static void main(String[] args) throws Exception {
        List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
        for (int round = 0; round < 24; round++) {
            loaders.add(use(round));
            if (round % 4 == 0) System.gc();
        }
        // A compilation that is under way keeps its classes, so allow it to finish.
        for (int tries = 0; tries < 500 && loaders.stream().anyMatch(loader -> loader.get() != null); tries++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("sum " + sum);
        System.out.println("alive " + loaders.stream().filter(loader -> loader.get() != null).count());
        System.out.println("counted " + (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() >= 48));
    }
}
