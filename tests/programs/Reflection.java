import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

/** Everything that the class library asks the VM about a class, and calls and field access through it. */
public class Reflection {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE, ElementType.METHOD, ElementType.FIELD, ElementType.PARAMETER, ElementType.TYPE_USE})
    @interface Tag { String value() default "none"; long[] numbers() default {1, 2}; Class<?> type() default void.class; }

    @Tag(value = "class", numbers = 1L << 40)
    protected static class Sample<T extends Comparable<T>> extends ArrayList<@Tag("super") T> implements Runnable {
        @Tag(type = int[].class) private transient Map<String, ? super T> map;
        volatile short small = -2;
        public final double fixed = Math.sqrt(4);
        static final long CONSTANT = 7;

        private Sample(int capacity) { super(capacity); }
        public void run() { throw new IllegalStateException(); }
        @Tag static synchronized double mix(byte a, @Tag("b") long b, float c, char d, String... rest) throws java.io.IOException {
            return a + b + c + d + rest.length;
        }
    }

    record Point(int x, @Tag List<String> names) { }
    abstract static class Abstract { }

    static List<String> sorted(Member[] members) { return Arrays.stream(members).map(Object::toString).sorted().toList(); }

    public static void main(String[] arguments) throws Exception {
        class Local { }
        for (Class<?> type : List.of(Sample.class, Local.class, new Object() { }.getClass(), Tag.class, int.class, Point[][].class)) {
            Show.line(type.getName(), type.getModifiers(), type.getSimpleName(), type.getSuperclass(), type.getInterfaces(),
                type.getDeclaringClass(), type.getEnclosingMethod(), type.getComponentType());
        }
        Show.line("fields in order", Arrays.stream(Sample.class.getDeclaredFields()).map(Field::toGenericString).toList());
        Show.line("methods", sorted(Sample.class.getDeclaredMethods()), sorted(Sample.class.getDeclaredConstructors()));
        Show.line("generic", Sample.class.toGenericString(), Sample.class.getGenericSuperclass(), Reflection.class.getDeclaredClasses().length);
        Method mix = Sample.class.getDeclaredMethod("mix", byte.class, long.class, float.class, char.class, String[].class);
        Show.line("annotations", Sample.class.getAnnotation(Tag.class).numbers(), mix.getAnnotation(Tag.class).value(),
            Sample.class.getDeclaredField("map").getAnnotation(Tag.class).type(), ((Tag) mix.getParameterAnnotations()[1][0]).value(),
            ((AnnotatedParameterizedType) Sample.class.getAnnotatedSuperclass()).getAnnotatedActualTypeArguments()[0].getAnnotation(Tag.class).value());
        RecordComponent names = Point.class.getRecordComponents()[1];
        Show.line("record", names.getGenericType(), names.getAccessor(), names.getAnnotations().length, Point.class.getDeclaredConstructors()[0].getParameters());

        double sum = 0;
        for (int i = 0; i < Show.HOT / 2; i++) sum += (double) mix.invoke(null, (byte) i, i, (short) 3, 'a', new String[i % 3]);
        Show.line("calls with widening", sum);
        Sample<?> sample = Sample.class.getDeclaredConstructor(int.class).newInstance(3);
        Show.outcome("throws", () -> Runnable.class.getMethod("run").invoke(sample));
        Show.failure("no narrowing", () -> mix.invoke(null, 1, 2, 3, 'a', null));
        Show.failure("wrong count", () -> mix.invoke(null));
        Show.failure("wrong receiver", () -> Runnable.class.getMethod("run").invoke("text"));
        Show.failure("null receiver", () -> Runnable.class.getMethod("run").invoke(null));
        Show.failure("abstract", () -> Abstract.class.getDeclaredConstructor().newInstance());
        Show.failure("closed module", () -> String.class.getDeclaredField("value").setAccessible(true));
        Field fixed = Sample.class.getField("fixed");
        Show.failure("final", () -> fixed.set(sample, 3));
        fixed.setAccessible(true);
        fixed.set(sample, 3);
        Show.line("fields", sample.fixed, Sample.class.getDeclaredField("small").getLong(sample), Sample.class.getDeclaredField("CONSTANT").get(null));

        Object grid = Array.newInstance(long.class, 2, 2);
        Array.set(Array.get(grid, 1), 0, 'a');
        Array.setInt(Array.get(grid, 0), 1, -1);
        Show.line("arrays", grid, Array.getLength(grid), Array.getDouble(Array.get(grid, 1), 0));
        Show.failure("array narrowing", () -> Array.getInt(new long[1], 0));
        Show.failure("array of void", () -> Array.newInstance(void.class, 1));
        Comparator<?> proxy = (Comparator<?>) Proxy.newProxyInstance(null, new Class<?>[] {Comparator.class},
            (self, method, values) -> method.getName().length());
        Show.line("proxy", proxy.compare(null, null), proxy.hashCode());
    }
}
