/** The messages of the exceptions that the VM itself throws. */
public class ExceptionMessages {
    static class Node { Node next; int[] values; long count; static Node root; Node find(int key, String name) { return null; } }

    public static void main(String[] arguments) {
        int zero = arguments.length;
        Node node = new Node();
        Object text = "text";
        Object[] integers = new Integer[1];
        Show.message("divide", () -> Long.valueOf(1L % zero));
        Show.message("index", () -> integers[zero - 1] = null);
        Show.message("size", () -> new int[1][zero - 2].clone());
        Show.message("store", () -> integers[0] = text);
        Show.message("cast", () -> ((Integer) text).intValue());
        Show.message("cast across loaders", () -> ((Node) text).count++);
        Show.message("clone", () -> new ExceptionMessages().clone());
        Show.message("class", () -> Class.forName("no.such.Type"));
        Show.message("copy range", () -> System.arraycopy(new int[2], 1, new int[2], 0, 2));
        Show.message("copy type", () -> System.arraycopy(new int[2], 0, new long[2], 0, 2));
        Show.message("null field", () -> node.next.count = 1);
        Show.message("null static", () -> Node.root.next.toString());
        Show.message("null array", () -> node.values[zero]++);
        Show.message("null length", () -> Integer.valueOf(node.values.length));
        Show.message("null element", () -> integers[0].hashCode());
        Show.message("null result", () -> node.find(1, "a").find(2, "b"));
        Show.message("null lock", () -> { synchronized (node.next) { node.count++; } });
        Show.message("null throw", () -> { RuntimeException none = null; throw none; });
        Show.message("explicit", () -> { throw new NullPointerException(); });
    }
}
