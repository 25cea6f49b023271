import java.util.*;

public class Escapes extends Hot {
    static class Counter {
        int value;
        Counter inner;

        synchronized void add(int amount) { value += amount; }
    }

    record Vector(double x, double y) {
        Vector plus(Vector other) { return new Vector(x + other.x, y + other.y); }
    }

    static final List<Integer> LIST = new ArrayList<>(List.of(1, 20, 300, 4000));

    /// escape removes New
    static int fields(int a) {
        Counter counter = new Counter();
        for (int i = 0; i < a % 5; i++) counter.value += i;
        return counter.value;
    }

    /// escape removes New
    /// escape removes Monitor without confined-locks
    static int locked(int a) {
        Counter counter = new Counter();
        counter.add(a);
        counter.add(NUMBERS[a % 100]);
        return counter.value;
    }

    /// -XX:-DoEscapeAnalysis removes New
    static int nested(int a) {
        Counter outer = new Counter();
        outer.inner = new Counter();
        int[] pair = {a, 2};
        for (int i = 0; i < a % 5; i++) outer.inner.value += pair[0] * pair[1];
        return outer.inner.value;
    }

    /// escape removes New
    static int iterator() {
        int sum = 0;
        for (int value : LIST) sum += value;
        return sum;
    }

    /// escape removes New
    static long boxes(int a) {
        Long sum = 0L;
        for (int i = 0; i < a % 7; i++) sum += a * i;
        return sum;
    }

    /// escape removes New
    static long carried(int a) {
        Vector position = new Vector(0, 1);
        for (int i = 0; i < a % 7; i++) position = position.plus(new Vector(i, a));
        return (long) (position.x() * position.y());
    }

    /// escape removes New when hot
    /// has 1 New
    static int rarelyKept(int a) {
        Counter counter = new Counter();
        counter.value = a;
        if (a % 300 == 0) kept = counter;
        return NUMBERS[a % 100] + counter.value;
    }

    /// escape removes Monitor without confined-locks
    /// -XX:-EliminateLocks removes Monitor
    static int buffer(int a) {
        return new StringBuffer().append("id").append(a).append(';').toString().length();
    }

    /// confined-locks removes Monitor
    static int confined(int a) {
        Counter[] counters = new Counter[2 + a % 3];
        for (int i = 0; i < counters.length; i++) counters[i] = new Counter();
        counters[a % 2].add(a);
        return counters[1].value;
    }

    /// has 1 MonitorEnter
    static int published(int a) {
        Counter[] counters = {new Counter(), new Counter()};
        kept = counters[a % 3 % 2];
        counters[a % 2].add(a);
        return counters[1].value;
    }

    /// escape removes New
    static int optionals(int a) {
        return Optional.of(NUMBERS).filter(all -> all[a % 100] % 3 != 0).map(all -> LIST).orElse(List.of()).size();
    }

    /// has 1 MonitorEnter
    static int coarsened(Counter counter, int a) {
        counter.add(a);
        counter.add(1);
        return counter.value;
    }

    /// fresh-stores adds no-barrier
    /// has 1 PutField
    static Counter constructed(Counter inner) {
        Counter counter = new Counter();
        counter.inner = inner;
        counter.value = 0;
        return counter;
    }

    public static void main(String[] arguments) {
        Counter shared = new Counter();
        run(Escapes::fields, Escapes::locked, Escapes::nested, i -> iterator(), Escapes::boxes, Escapes::carried);
        run(Escapes::confined, Escapes::published, Escapes::optionals);
        run(Escapes::rarelyKept, Escapes::buffer, i -> coarsened(shared, i), i -> constructed(shared).inner.value);
    }
}
