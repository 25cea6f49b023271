/** Each argument names a way to get hot; the program prints a checksum for each. */
public class Warming {
    interface Shape { int sides(); }
    static class Base implements Shape { public int sides() { return 3; } }
    static class Late extends Base { public int sides() { return 4; } }

    static int step(int x) { return x * 31 + 7; }

    static long loop(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += i ^ sum >>> 3;
        return sum;
    }

    static int guess(int[] values, int index) {
        try {
            return index == 77 ? -1 : values[index];
        } catch (NullPointerException | ArrayIndexOutOfBoundsException e) {
            return 5;
        }
    }

    static Base shape = new Base();

    static void change(boolean now) throws Exception {
        if (now) shape = (Base) Class.forName("Warming$Late").getDeclaredConstructor().newInstance();
    }

    static int sidesAfterChange(boolean now) throws Exception {
        change(now);
        return shape.sides();
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[1]);
        long sum = 0;
        switch (arguments[0]) {
            case "calls" -> { for (int i = 0; i < count; i++) sum += step(i); }
            case "loop" -> sum = loop(count);
            case "guesses" -> {
                int[] values = new int[64];
                for (int i = 0; i < count; i++) sum += guess(i > count / 2 && i % 9 == 0 ? null : values, i % (i < count / 4 ? 64 : 100));
            }
            case "subclass" -> { for (int i = 0; i < count; i++) sum += sidesAfterChange(i == count - 10); }
            case "library" -> { for (int i = 0; i < count; i++) sum += String.format("%x %s", i, java.util.List.of(i).stream().map(x -> x * 1.5).toList()).length(); }
            default -> {
                for (long end = System.nanoTime() + count * 1_000_000L; System.nanoTime() < end; ) sum = loop(100_000);
            }
        }
        System.out.println("sum " + sum);
    }
}
