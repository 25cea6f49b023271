import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/**
 * Times one kernel: a public static method that does a few milliseconds of work and returns a checksum.
 * {@code list CLASS...} names the kernels. {@code CLASS.METHOD WARM_UP_MS MEASURE_MS} prints the checksum, then the
 * mean and the least nanoseconds of a call.
 */
public class Harness {
    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("list")) {
            for (String name : Arrays.copyOfRange(arguments, 1, arguments.length)) list(Class.forName(name));
            return;
        }
        String[] name = arguments[0].split("\\.");
        Method kernel = Class.forName(name[0]).getMethod(name[1]);
        long checksum = (long) kernel.invoke(null);
        repeat(kernel, checksum, Long.parseLong(arguments[1]));
        long[] times = repeat(kernel, checksum, Long.parseLong(arguments[2]));
        System.out.println(checksum + " " + times[0] + " " + times[1]);
    }

    static void list(Class<?> family) {
        for (Method method : family.getDeclaredMethods()) {
            if (Modifier.isPublic(method.getModifiers()) && method.getReturnType() == long.class) {
                System.out.println(family.getName() + "." + method.getName());
            }
        }
    }

    static long[] repeat(Method kernel, long checksum, long millis) throws Exception {
        long start = System.nanoTime(), now = start, calls = 0, least = Long.MAX_VALUE;
        do {
            long before = now, result = (long) kernel.invoke(null);
            now = System.nanoTime();
            if (result != checksum) throw new AssertionError("call " + calls + " gave " + result + ", not " + checksum);
            least = Math.min(least, now - before);
            calls++;
        } while (now - start < millis * 1_000_000);
        return new long[] {(now - start) / calls, least};
    }
}
