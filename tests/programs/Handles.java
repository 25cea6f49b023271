import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

/** Each kind of direct method handle and the combinators, both as constants and as variables. */
public class Handles {
    static class Base { int count = 3; static long total; String name() { return "base"; } }
    static class Lazy { static { Show.line("initialized", "Lazy"); } static int get() { return 1; } }

    static int divide(int a, int b) { return a / b; }
    static boolean isEven(int a) { return a % 2 == 0; }
    static int step(int sum, int i) { return sum + i; }
    static double wide(long a, double b, int c, float d, long e, double f, Object g, int h, long i, byte j) {
        return a + b * 2 + c * 3 + d * 4 + e * 5 + f * 6 + g.hashCode() + h * 7 + i * 8 + j;
    }

    static MethodHandle own(String name) {
        try {
            return lookup().unreflect(Arrays.stream(Handles.class.getDeclaredMethods()).filter(m -> m.getName().equals(name)).findAny().get());
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    static final MethodHandle SAFE = catchException(own("divide"), ArithmeticException.class, dropArguments(constant(int.class, -1), 0, ArithmeticException.class));
    static final MethodHandle CHOICE = guardWithTest(own("isEven"), SAFE, permuteArguments(SAFE, SAFE.type(), 1, 0));
    static final MethodHandle WIDE = insertArguments(own("wide"), 3, 1.5f, 1L << 33);
    static final MethodHandle LOOP = countedLoop(identity(int.class), null, dropArguments(own("step"), 2, int.class));
    static final SwitchPoint SWITCH = new SwitchPoint();
    static final MethodHandle SWITCHED = SWITCH.guardWithTest(constant(int.class, 1), constant(int.class, 2));

    static long calls(MethodHandle variable, int i) throws Throwable {
        long sum = (int) CHOICE.invokeExact(i, i % 97) + (int) variable.invokeExact(i, 7) + (int) SWITCHED.invokeExact();
        return Show.mix(sum + (long) LOOP.invoke((short) (i % 4)), (double) WIDE.invokeExact((long) i, 0.5, -i, 2.0, (Object) "g", 4, 5L, (byte) i));
    }

    public static void main(String[] arguments) throws Throwable {
        Lookup lookup = lookup();
        Base derived = new Base() { String name() { return "derived"; } };
        Show.line("virtual", lookup.findVirtual(Base.class, "name", methodType(String.class)).invoke(derived));
        Show.line("special", lookup.in(derived.getClass()).lookupClass() == derived.getClass(), privateLookupIn(derived.getClass(), lookup)
            .findSpecial(Base.class, "name", methodType(String.class), derived.getClass()).invoke(derived));
        Show.line("interface", lookup.findVirtual(List.class, "size", methodType(int.class)).invoke(List.of(1, 2)),
            lookup.findVirtual(List.class, "toString", methodType(String.class)).invoke(List.of(3)));
        Show.line("constructor", lookup.findConstructor(StringBuilder.class, methodType(void.class, String.class)).invoke("new"));
        lookup.findStaticSetter(Base.class, "total", long.class).invoke(9);
        Show.line("fields", lookup.findGetter(Base.class, "count", int.class).invoke(derived), Base.total);
        Show.line("varargs", lookup.findStatic(Arrays.class, "asList", methodType(List.class, Object[].class)).invokeWithArguments(1, "b", 'c'));
        Show.line("array", arrayElementGetter(char[].class).invoke(new char[] {'x'}, 0), SAFE.asSpreader(int[].class, 2).invoke(new int[] {9, 2}));
        Show.line("caller-sensitive", ((Lookup) lookup.findStatic(MethodHandles.class, "lookup", methodType(Lookup.class)).invoke()).lookupClass().getName().startsWith("Handles"));
        Show.line("revealed", lookup.revealDirect(own("divide")));
        MethodHandle lazy = lookup.findStatic(Lazy.class, "get", methodType(int.class));
        Show.line("found", lazy);
        Show.line("called", (int) lazy.invokeExact());
        Show.failure("inexact", () -> { long wrong = (long) SAFE.invokeExact(1, 2); });
        Show.failure("bad cast", () -> SAFE.invoke((Object) "a", 2));
        Show.failure("null receiver", () -> lookup.findVirtual(Base.class, "name", methodType(String.class)).invoke((Base) null));
        Show.failure("absent", () -> lookup.findStatic(Base.class, "absent", methodType(void.class)));
        Show.failure("not static", () -> lookup.findStatic(Base.class, "name", methodType(String.class)));
        Show.failure("private", () -> lookup.findGetter(String.class, "hash", int.class));

        MethodHandle[] variables = {SAFE, CHOICE, own("step")};
        long sum = 0;
        for (int i = 0; i < Show.HOT; i++) {
            if (i == Show.HOT - 5) SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
            sum = Show.mix(sum, calls(variables[i % 3], i));
        }
        Show.line("hot", sum);
    }
}
