import java.util.ArrayList;
import java.util.List;

/** One program for each diagnosis of `dexel report`. */
public class Ailments {
    static Object sink;

    /** Fills four fifths of the heap with small arrays, drops most of them, and asks for one array of half the heap. */
    static void fragment() {
        int maximum = (int) Runtime.getRuntime().maxMemory();
        byte[][] held = new byte[maximum / 5 * 4 / 1024][];
        for (int i = 0; i < held.length; i++) held[i] = new byte[1008];
        for (int i = 0; i < held.length; i++) if (i % 8 != 0) held[i] = null;
        sink = new Object[] {new byte[maximum / 2], held};
    }

    static void outgrow() {
        List<byte[]> held = new ArrayList<>();
        try {
            while (true) held.add(new byte[1008]);
        } catch (OutOfMemoryError expected) {
            held.clear();
        }
    }

    public static void main(String[] arguments) {
        switch (arguments[0]) {
            case "churn" -> {
                for (int i = 0; i < 200_000; i++) sink = new byte[2000];
            }
            case "explicit" -> {
                for (int i = 0; i < 5; i++) System.gc();
            }
            case "fragment" -> fragment();
            default -> outgrow();
        }
    }
}
