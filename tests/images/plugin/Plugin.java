package plugin;

import java.util.*;
import java.util.function.*;

/** Hot code for a loader of the program's own, with each kind of link that an image must check again. */
public class Plugin implements IntSupplier {
    interface Step { int apply(int value); }

    static class Counter {
        private int count;
        static final List<String> SEEN = new ArrayList<>();
        static { System.out.println("counter initialized"); }
    }

    static Step twice() { return value -> 2 * value; }

    static int round(Counter counter, int i) {
        Step shift = value -> value + i;
        Part[] parts = {new Part()};
        counter.count++;
        try {
            if (i % 100 == 99) throw new IllegalStateException("at " + i);
        } catch (IllegalStateException e) {
            Counter.SEEN.add(e.getMessage());
        }
        return twice().apply(shift.apply(parts[0].weight())) + (twice() == twice() ? Part.bonus() : -1000);
    }

    public int getAsInt() {
        Counter counter = new Counter();
        int sum = 0;
        for (int i = 0; i < 1000; i++) sum += round(counter, i);
        System.out.println(counter.count + " " + Counter.SEEN.size() + " "
                + (Part[].class.getClassLoader() == getClass().getClassLoader()) + " "
                + (twice().getClass().getModule() == getClass().getModule()));
        return sum;
    }

    public static void main(String[] args) {
        System.out.println(new Plugin().getAsInt());
    }
}
