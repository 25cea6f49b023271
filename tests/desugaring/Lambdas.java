import java.io.*;
import java.util.*;
import java.util.function.*;

public class Lambdas extends other.Base {
    interface Marker {}
    interface Wide { double apply(byte b, char c, Integer i, long l); }
    interface Narrow { Object get(String s); }
    interface Narrower { String get(String s); }
    interface Both extends Narrow, Narrower {}
    interface Generic<T> { T apply(T value); }
    interface OfString { String apply(String value); }
    interface Bridged extends Generic<String>, OfString {}

    static class Sub extends Lambdas {
        // Its body has the same name as the first in `Lambdas.shadowed`, and must not override it.
        Supplier<String> shadowed() { return () -> "sub " + this.overridden(); }
        Supplier<String> inherited() { return super.shadowed(); }
    }

    private final int field = 7;

    private Lambdas() {}
    private Lambdas(long unused) {}
    Supplier<String> shadowed() { return () -> "outer " + overridden(); }
    private int secret(int x) { return x + field; }
    private static String hidden(Object o) { return "hidden " + o; }
    static float widened(int b, long c, long i, float l) { return b + c + i + l; }
    static int count(String... parts) { return parts.length; }
    @Override public String overridden() { return "derived"; }

    static void show(Object value) { System.out.println(value); }

    void capturing(long wide, double real, String text) {
        int[] cell = {0};
        Runnable all = () -> cell[0] = (int) (wide + real + text.length() + field);
        all.run();
        show(cell[0]);
        Function<Integer, Supplier<String>> nested = a -> () -> a + text + wide;
        show(nested.apply(1).get());
        show(((Supplier<String>) super::overridden).get() + " " + ((Supplier<String>) () -> super.overridden()).get());
        show(((UnaryOperator<String>) this::guarded).apply("x") + ((Supplier<String>) Lambdas::guardedStatic).get());
        show(((IntUnaryOperator) this::secret).applyAsInt(1));
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    public static void main(String[] args) throws Exception {
        new Lambdas().capturing(1L << 4, 2.5, "abc");
        show(new Sub().shadowed().get() + ", " + new Sub().inherited().get());
        show(((BiFunction<Lambdas, Integer, Object>) Lambdas::secret).apply(new Lambdas(), 2));
        show(((IntFunction<String>) Lambdas::hidden).apply(3));
        show(((Function<Integer, Lambdas>) Lambdas::new).apply(3).field);
        show(((IntFunction<int[]>) int[]::new).apply(3).length);
        show(((Wide) Lambdas::widened).apply((byte) -1, '\uffff', 5, 1L << 20));
        show(((ToLongFunction<String>) String::length).applyAsLong("four"));
        show(((ToDoubleFunction<Character>) Character::charValue).applyAsDouble('a'));
        show(((ToIntFunction<List<Character>>) list -> list.get(0)).applyAsInt(Arrays.asList('b')));
        show(((LongSupplier) Arrays.asList(4).iterator()::next).getAsLong());
        show(((BooleanSupplier) Arrays.asList(true).iterator()::next).getAsBoolean());
        show(((BiFunction<String, String, Integer>) Lambdas::count).apply("a", "b"));
        show(((BinaryOperator<Integer>) Integer::sum).apply(1, 2) + " " + ((LongBinaryOperator) Math::floorMod).applyAsLong(-1, 5));
        show(((Function<String, List<String>>) List::of).apply("one") + ((Function<List<?>, String>) List::toString).apply(List.of()));
        List<String> sink = new ArrayList<>();
        ((Consumer<String>) sink::add).accept("dropped result");
        show(sink);

        Both both = s -> s + "!";
        show(((Narrow) both).get("a") + ((Narrower) both).get("b"));
        Bridged bridged = s -> s + "?";
        show(((Generic<String>) bridged).apply("a") + ((OfString) bridged).apply("b"));
        Object marked = (Runnable & Marker & Serializable) () -> {};
        show((marked instanceof Marker) + " " + (marked instanceof Serializable) + " " + (both instanceof Serializable));
        show(marked.getClass().isSynthetic() + " " + Lambdas.class.getDeclaredMethod("hidden", Object.class).getModifiers());

        try {
            ((Function) (Function<String, String>) Lambdas::hidden).apply(1);
        } catch (ClassCastException expected) {
            show("the argument is cast to the instantiated type");
        }
        try {
            ((Function<Integer, Integer>) Math::abs).apply(null);
        } catch (NullPointerException expected) {
            show("null is not unboxed");
        }
    }
}
