// exit: 1
import java.lang.StackWalker.Option;
import java.util.function.IntFunction;

/** Traces name the right methods and lines through inlined code, and leave out hidden frames. */
public class StackTraces {
    static class Traced extends Exception {
        Traced() { super("traced"); }
    }

    static Throwable inner(int[] array, int index) {
        try {
            array[index]++;
            return index == 1 ? new Traced() : null;
        } catch (ArrayIndexOutOfBoundsException e) {
            return e;
        }
    }

    static Throwable outer(int[] array, int index) {
        IntFunction<Throwable> lambda = i -> inner(array, i);
        return lambda.apply(index);
    }

    static Throwable recursive(int depth) {
        return depth == 0 ? new Throwable() : recursive(depth - 1);
    }

    static Class<?> caller() {
        return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    static class Other {
        static final Throwable AT_INITIALIZATION = new Throwable();

        static Class<?> ask() { return caller(); }
    }

    public static Object walk(int depth) {
        if (depth > 0) return walk(depth - 1);
        return StackWalker.getInstance().walk(frames -> frames.skip(39).map(f -> f.getMethodName() + ":" + f.getLineNumber()).toList());
    }

    public static void main(String[] arguments) throws Exception {
        int[] array = new int[2];
        for (int i = 0; i < Show.HOT; i++) outer(array, i % 500 == 0 ? 1 : 0);
        Show.line("explicit", (Object) outer(array, 1).getStackTrace());
        Show.line("implicit", (Object) outer(array, 2).getStackTrace());
        Show.line("initializer", (Object) Other.AT_INITIALIZATION.getStackTrace());
        Show.line("depth limit", recursive(1500).getStackTrace().length);
        Show.line("caller", Other.ask());
        Show.line("walk", StackTraces.class.getMethod("walk", int.class).invoke(null, 40));
        StackTraceElement top = Thread.currentThread().getStackTrace()[0];
        Show.line("library frame", top.getModuleName(), top.getClassName(), top.getFileName(), top.getClassLoaderName());
        try {
            System.arraycopy(null, 0, null, 0, 0);
        } catch (NullPointerException e) {
            Show.line("native", e.getStackTrace()[0]);
        }
        System.setErr(System.out);
        throw new IllegalStateException("uncaught", outer(array, 1));
    }
}
