import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.function.IntSupplier;

/** A program of several parts, to dex apart and merge. */
public class App {
    record Point(int x) {}

    public static void main(String[] arguments) {
        IntSupplier supplier = () -> Math.floorMod(-7, 5);
        System.out.println(supplier.getAsInt() + " " + new Point(1) + " " + Part.describe());
    }
}

class Part {
    static String describe() {
        IntSupplier supplier = () -> Math.floorMod(-1, 9);
        return "part " + supplier.getAsInt();
    }
}

class Polymorphic {
    static long call(MethodHandle handle) throws Throwable {
        return (long) handle.invokeExact(1L) + 1;
    }

    public static void main(String[] arguments) throws Throwable {
        try {
            System.out.println(call(MethodHandles.identity(long.class)));
        } catch (RuntimeException e) {
            System.out.println(e.getMessage());
        }
    }
}
