import java.util.ArrayList;
import java.util.List;

/** Objects that need not exist must appear, with their identity, fields and locks, when they escape after all. */
public class EscapeAnalysis {
    static class Pair {
        int x; double y; byte small; Pair other;

        Pair(int x, double y) { this.x = x; this.y = y; }
        synchronized int add(int amount) { return x += amount; }
    }

    static Pair escaped;

    static double local(int i) {
        Pair a = new Pair(i, 1), b = new Pair(2, i), either = i % 3 == 0 ? a : b;
        either.add(5);
        a.small = (byte) (i * 3);
        return a.x * b.y + b.x + a.small + (either == a ? 1 : 0);
    }

    static int cycle(int i, boolean escapes) {
        Pair a = new Pair(i, 0.5), b = new Pair(-i, 1.5);
        a.other = b; b.other = a; b.x--;
        if (escapes) publish(b);
        return a.x + b.x;
    }

    static void publish(Pair pair) {
        escaped = pair;
        pair.other.x += 1000;
    }

    static boolean whileLocked(int i, boolean escapes) {
        Pair pair = new Pair(i, 0);
        synchronized (pair) {
            synchronized (pair) {
                if (escapes) escaped = pair;
                pair.add(1);
            }
            return escapes && Thread.holdsLock(escaped);
        }
    }

    static boolean lockedInArray(int i, boolean escapes) {
        Pair[] pairs = {new Pair(i, 0), new Pair(0, i)};
        synchronized (pairs[i % 2]) {
            pairs[i % 3 % 2].add(1);
            if (escapes) escaped = pairs[i % 2];
            return escapes && Thread.holdsLock(escaped);
        }
    }

    static long carried(int rounds) {
        Pair current = new Pair(0, 1), previous = current;
        for (int i = 0; i < rounds; i++) {
            previous = current;
            current = new Pair(current.x + i, current.y * 2);
        }
        previous.x++;
        return current.x * 100L + previous.x + (long) current.y;
    }

    static long array(int i, int index) {
        long[] values = {i, 2L * i, 0};
        Pair pair = new Pair(i, 0);
        try {
            pair.x++;
            values[2] = values[0] + values[1];
            return values[2] + 100 / index;
        } catch (ArithmeticException e) {
            return values[2] * 10 + pair.x;
        }
    }

    static int library(List<Integer> list, int i) {
        Integer first = i % 200, second = i % 200;
        int sum = first == second ? 1 : 0;
        for (int value : list) sum += value;
        return sum + new StringBuffer().append(i).append('x').length();
    }

    public static void main(String[] arguments) {
        List<Integer> list = new ArrayList<>(List.of(1, 2, 3));
        long sum = 0;
        for (int i = 0; i < Show.HOT; i++) {
            sum = Show.mix(Show.mix(sum + cycle(i, false), local(i)), whileLocked(i, false));
            lockedInArray(i, false);
            sum = Show.mix(sum + carried(i % 4), array(i, 1) + library(list, i));
        }
        Show.line("local", sum);
        Show.line("cycle", cycle(7, true), escaped.x, escaped.other.x, escaped.other.other == escaped, escaped.other.y);
        Show.line("locked", whileLocked(7, true), Thread.holdsLock(escaped), escaped.x);
        Show.line("locked in an array", lockedInArray(7, true), Thread.holdsLock(escaped), escaped.x);
        Show.line("in a handler", array(7, 0));
        for (int i = 0; i < Show.HOT; i++) sum = Show.mix(sum, cycle(i, i % 10 == 0) + escaped.x);
        Show.line("now and then", sum);
    }
}
