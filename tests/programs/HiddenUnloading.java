import java.io.InputStream;
import java.lang.invoke.*;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.function.*;

/** A hidden class dies before its loader unless it is strongly linked, and a hot method handle keeps nothing alive. */
public class HiddenUnloading {
    public static class Template implements IntSupplier {
        static final int[] TABLE = {3, 5};
        int calls;

        public int getAsInt() {
            return TABLE[calls++ & 1] + ("n" + calls).length();
        }
    }

    static long sum;

    static IntSupplier define(ClassOption... options) throws Exception {
        try (InputStream in = ClassLoader.getSystemResourceAsStream("HiddenUnloading$Template.class")) {
            Class<?> type = MethodHandles.lookup().defineHiddenClass(in.readAllBytes(), true, options).lookupClass();
            IntSupplier supplier = (IntSupplier) type.getConstructor().newInstance();
            for (int i = 0; i < Show.HOT; i++) sum += supplier.getAsInt();
            return supplier;
        }
    }

    static WeakReference<Object> classOf(Object object) {
        return new WeakReference<>(object.getClass());
    }

    /** The JDK writes a class for a handle that is called often, and that class refers to the handle. */
    static WeakReference<Object> boundIntoHotHandle() throws Throwable {
        Object bound = new Object();
        MethodHandle handle = MethodHandles.lookup().bind(bound, "equals", MethodType.methodType(boolean.class, Object.class));
        for (int i = 0; i < 1000; i++) sum += (boolean) handle.invokeExact(bound) ? 1 : 0;
        return new WeakReference<>(bound);
    }

    static boolean dies(WeakReference<?> reference) throws Exception {
        for (int i = 0; i < 5 && !reference.refersTo(null); i++) {
            System.gc();
            Thread.sleep(10);
        }
        return reference.refersTo(null);
    }

    public static void main(String[] arguments) throws Throwable {
        IntSupplier kept = define();
        for (int round = 0; round < 3; round++) Show.line("weak", dies(classOf(define())), dies(classOf(define(ClassOption.NESTMATE))));
        Show.line("strong", dies(classOf(define(ClassOption.STRONG))));
        Show.line("with an instance", dies(classOf(kept)), kept.getAsInt());
        Show.line("handle", dies(boundIntoHotHandle()), sum);
    }
}
