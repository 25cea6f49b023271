package plugin;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** A little of everything that a DEX file can hold, to be damaged. It has no loops. */
@Sampler.Note(text = "class", numbers = {1, 2}, kind = Thread.State.NEW)
public class Sampler implements Supplier<String> {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        String text() default "none";
        int[] numbers() default {};
        Thread.State kind() default Thread.State.BLOCKED;
        Class<?> type() default int[].class;
    }

    static final long BIG = 1L << 40;
    static final String NAME = "sampler";
    static double[] weights = {0.5, 1.5, 2.5, 3.5};

    @Note
    final List<Object> items = new ArrayList<>();
    byte small;
    Sampler next;

    class Inner<T extends Number> {
        synchronized long scale(@Note(text = "parameter") T value) throws ArithmeticException {
            return BIG / value.longValue() + small;
        }
    }

    @Override
    public String get() {
        Object[][] grid = new String[2][3];
        grid[1][2] = NAME;
        next = this;
        items.add(new Inner<Integer>().scale(grid.length));
        try {
            items.add(next.next.items.get((int) weights[3]));
        } catch (IndexOutOfBoundsException e) {
            items.add(e instanceof RuntimeException ? (float) weights[0] : -1f);
        }
        switch (items.size()) {
            case 1, 100 -> small++;
            case 2 -> items.add(((String) grid[1][2]).charAt(small));
            default -> throw new IllegalStateException();
        }
        Supplier<String> text = items::toString;
        return text.get();
    }
}
