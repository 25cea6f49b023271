import java.util.*;
import java.util.function.*;

public class Interfaces {
    static String log(String text) {
        System.out.println(text);
        return text;
    }

    interface Top {
        default String name() { return "top"; }
        default long wide(long a, double b, int... rest) { return a + (long) b + rest.length; }
        default Supplier<String> later() { return () -> "later " + name(); }
        static Top make() { return new Top() {}; }
        static int[] copy(int[] values) { return values.clone(); }
        default String[] copy(String[] values) { return values.clone(); }
    }

    interface Left extends Top { default String name() { return "left of " + Top.super.name(); } }
    interface Right extends Top {}
    interface Again extends Top { String name(); }
    interface Lazy {
        String VALUE = log("Lazy is initialized");
        static String touch() { return "touched"; }
    }
    interface Source<T> { default T get() { return null; } }
    interface Texts extends Source<String> { default String get() { return "through a bridge"; } }
    interface Action {
        String run();
        default String twice() { return run() + run(); }
    }
    interface Counting extends Iterator<Integer> {
        default boolean hasNext() { return true; }
        default void remove() { log("overrides the platform's default"); }
    }
    interface Sized { default int size() { return -1; } }

    static class Plain implements Top {}
    static class Diamond implements Right, Left {}
    static class Refined extends Plain implements Left {}
    static class Own { public String name() { return "the class wins"; } }
    static class Inherits extends Own implements Left {}
    static class Supers extends Refined implements Right {
        @Override public String name() { return super.name() + " and " + wide(1, 2); }
    }
    static class Through implements Right {
        @Override public String name() { return Right.super.name() + ((Supplier<String>) Right.super::name).get(); }
    }
    abstract static class Abstract extends Plain implements Again {}
    static class Concrete extends Abstract { public String name() { return "concrete"; } }
    static class Listed extends ArrayList<String> implements Sized {}

    public static void main(String[] args) {
        for (Top top : new Top[] {
            Top.make(), new Plain(), new Diamond(), new Refined(), new Inherits(), new Supers(), new Through(), new Concrete(),
            (Again) () -> "lambda",
        }) {
            log(top.name() + " | " + top.later().get() + " | " + top.wide(1L << 40, 2.5, 1, 2));
        }
        log(new Diamond().name() + Top.copy(new int[2]).length + new Plain().copy(new String[3]).length);
        log(((Function<Top, String>) Top::name).apply(((Supplier<Top>) Top::make).get()));
        log("before");
        log(Lazy.touch());
        Source<String> source = new Texts() {};
        log(source.get() + " " + ((Action) () -> "ab").twice() + " " + ((Sized) new Listed()).size());
        Iterator<Integer> counting = (Counting) () -> 1;
        counting.remove();
        log(counting.hasNext() + " " + new other.Base.Shown() {}.hidden());
        log(Comparator.<String>naturalOrder().reversed().compare("a", "b") + " " + source.equals(source));
    }
}
