import java.util.function.*;

public class Nests {
    private static long total = 1;
    private volatile byte small = 2;
    private String text = "text";

    private Nests() {}
    private Nests(double unused, String text) { this.text = text; }
    private String name() { return "outer"; }
    private static synchronized double half(long value) { return value / 2.0; }

    static class Sub extends Nests {
        private char letter = 'a';

        private Sub() { super(1.0, "from sub"); }
        String name() { return "sub does not override " + super.name(); }
    }

    interface Face {
        private String own() { return "private in an interface"; }
        private static String shared() { return "private static in an interface " + total; }
        default String call() { return own(); }
    }

    private enum Level {
        LOW { @Override int rank() { return base() + 1; } };

        private static int base() { return 10; }
        abstract int rank();
    }

    class Inner {
        void run() {
            total += 1L << 33;
            small++;
            text += half(total);
            Sub sub = ((Supplier<Sub>) Sub::new).get();
            sub.letter++;
            System.out.println(total + " " + small + " " + text + " " + sub.letter + " " + ((Nests) sub).text);
            System.out.println(((Nests) sub).name() + ", " + sub.name() + ", " + ((Function<Nests, String>) Nests::name).apply(sub));
            Face face = new Face() {};
            System.out.println(face.own() + ", " + Face.shared() + ", " + face.call() + ", " + ((Supplier<String>) face::own).get());
        }
    }

    public static void main(String[] args) throws Exception {
        new Nests().new Inner().run();
        System.out.println(Level.LOW.rank() + " " + Nests.class.getDeclaredField("text").getModifiers());
        try {
            System.out.println(((Sub) null).letter);
        } catch (NullPointerException expected) {
            System.out.println("null has no fields");
        }
        try {
            System.out.println(((Face) null).own());
        } catch (NullPointerException expected) {
            System.out.println("null has no private methods");
        }
    }
}
