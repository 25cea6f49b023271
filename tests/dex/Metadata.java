import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.stream.Stream;

/** What reflection and stack traces show must be the same from DEX as from class files. */
public class Metadata {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Values {
        boolean z() default true;
        byte b() default -1;
        char c() default '\u9ad8';
        short s() default -2;
        int i() default -3;
        long j() default Long.MIN_VALUE;
        float f() default 1.5f;
        double d() default -0.0;
        String text() default "\0é\ud83d\ude00";
        Class<?>[] types() default {void.class, int[].class, Map.Entry.class};
        ElementType kind() default ElementType.FIELD;
        Deprecated nested() default @Deprecated(since = "9");
    }

    @interface Invisible {}

    @Values(i = 7, types = {})
    @Invisible
    protected abstract static class Box<T extends Comparable<? super T>> implements Iterable<List<T[]>> {
        static final byte SMALL = -5;
        static final char LETTER = '\ufffe';
        static final float HALF = 0.5f;
        static final String TEXT = "text";

        @Deprecated
        private transient volatile Map<String, ? extends T> items;

        synchronized <E extends Exception> void put(int first, @Values(z = false) T... rest) throws E, InterruptedException {}
    }

    private class Inner {
        Inner(@Deprecated String name) {}
    }

    static final Class<?> IN_INITIALIZER;

    static {
        class Early {}
        IN_INITIALIZER = Early.class;
    }

    Metadata next;

    static String show(Annotation[] annotations) {
        return Stream.of(annotations).map(it -> it.annotationType().getName() + "#" + (it instanceof Values v ? v.i() + " " + v.z() : "")).sorted().toList().toString();
    }

    static void show(Class<?> type) throws Exception {
        System.out.println(type.toGenericString() + " '" + type.getSimpleName() + "' " + show(type.getAnnotations()));
        System.out.println("  " + Arrays.toString(type.getGenericInterfaces()) + " in " + type.getDeclaringClass() + ", "
            + type.getEnclosingClass() + ", " + type.getEnclosingMethod());
        System.out.println("  " + type.isMemberClass() + " " + type.isLocalClass() + " " + type.isAnonymousClass());
        List<String> lines = new ArrayList<>();
        for (Field field : type.getDeclaredFields()) {
            Object value = Modifier.isStatic(field.getModifiers()) ? field.get(null) : "";
            lines.add(field.toGenericString() + show(field.getAnnotations()) + (value instanceof Character c ? (int) c : value));
        }
        for (Executable method : Stream.concat(Stream.of(type.getDeclaredMethods()), Stream.of(type.getDeclaredConstructors())).toList()) {
            if (!method.isSynthetic()) {
                Object preset = method instanceof Method m ? m.getDefaultValue() : null;
                String text = preset instanceof Deprecated d ? d.since() : Arrays.deepToString(new Object[] {preset}).replace('\0', '0');
                lines.add(method.toGenericString() + Stream.of(method.getParameterAnnotations()).map(Metadata::show).toList()
                    + Stream.of(method.getParameters()).map(Parameter::getName).toList() + text);
            }
        }
        lines.stream().sorted().forEach(line -> System.out.println("  " + line));
    }

    static int depth(Metadata start, int[][] rows) {
        int[] row = rows[0];
        return start.next.next.hashCode() + row.length;
    }

    public static void main(String[] arguments) throws Exception {
        class Local {}
        for (Class<?> type : List.of(Values.class, Box.class, Inner.class, IN_INITIALIZER, Local.class, new Object() {}.getClass())) {
            show(type);
        }
        System.out.println(Stream.of(Metadata.class.getDeclaredClasses()).map(Class::getName).sorted().toList());
        Metadata ring = new Metadata();
        ring.next = ring;
        for (Metadata start : new Metadata[] {null, new Metadata(), ring}) {
            try {
                depth(start, new int[1][]);
            } catch (NullPointerException e) {
                System.out.println(e.getMessage() + " " + Arrays.toString(e.getStackTrace()));
            }
        }
    }
}
