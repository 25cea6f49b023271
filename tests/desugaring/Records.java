import java.util.*;
import java.util.function.*;

public class Records {
    sealed interface Shape permits Empty, All, Pair {}
    record Empty() implements Shape {}
    record All(boolean z, byte b, char c, short s, int i, long l, float f, double d, String t) implements Shape {}
    record Pair<A, B>(A first, B second) implements Shape {
        Pair {
            Objects.requireNonNull(first);
        }
    }

    static Record[] kept = new Record[1];

    static <R extends Record> R keep(R record) {
        kept[0] = record;
        return record;
    }

    static All all(int change) {
        return new All(change != 1, (byte) (change == 2 ? 1 : -1), change == 3 ? 'x' : 'c', (short) (change == 4 ? 1 : -2),
            change == 5 ? 1 : 3, change == 6 ? 1L << 41 : 1L << 40, change == 7 ? 1 : Float.NaN, change == 8 ? 0.0 : -0.0,
            change == 9 ? "t" : null);
    }

    public static void main(String[] args) {
        record Local(int x) {}
        for (Object value : new Object[] {new Empty(), all(0), keep(new Pair<>("a", new Pair<>(1, null))), new Local(4), new TopLevel(5)}) {
            System.out.println(value + " " + value.hashCode() + " " + (value instanceof Record) + " " + value.equals(null) + " " + value.equals(new Empty()));
        }
        for (int change = 0; change <= 9; change++) System.out.print(all(0).equals(all(change)) + " ");
        Function<Record, String> describe = Record::toString;
        System.out.println(describe.apply(kept[0]) + " " + ((Object) "" instanceof Record) + " " + Record.class.isInstance(kept[0]));
        int[] array = {};
        System.out.println(new Pair<>(array, 1).equals(new Pair<>(array, 1)) + " " + new Pair<>(array, 1).equals(new Pair<>(new int[0], 1)));
    }
}

record TopLevel(long value) {}
