/** A depth that HotSpot reaches in its default stack only with compiled frames is reached in every tier. */
public class DeepRecursion {
    static int down(int depth) { return depth == 0 ? 0 : down(depth - 1) + 1; }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Show.HOT; i++) down(20);
        Show.outcome("depth", () -> down(20_000));
    }
}
