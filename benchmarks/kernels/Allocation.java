import java.util.ArrayList;
import java.util.List;

public class Allocation {
    static final int[] NUMBERS = Inputs.ints(10_000, 1 << 20);

    record Tree(int key, Tree left, Tree right) {
        static Tree full(int depth) {
            return depth == 0 ? null : new Tree(depth, full(depth - 1), full(depth - 1));
        }

        static Tree with(Tree tree, int key) {
            if (tree == null) return new Tree(key, null, null);
            return key < tree.key ? new Tree(tree.key, with(tree.left, key), tree.right) : new Tree(tree.key, tree.left, with(tree.right, key));
        }

        long sum() {
            return key + (left == null ? 0 : left.sum()) + (right == null ? 0 : 3 * right.sum());
        }
    }

    record Vector(double x, double y, double z) {
        Vector plus(Vector other) { return new Vector(x + other.x, y + other.y, z + other.z); }
        Vector times(double factor) { return new Vector(x * factor, y * factor, z * factor); }
        double dot(Vector other) { return x * other.x + y * other.y + z * other.z; }
    }

    record Session(long id, byte[] token, List<String> history) { }

    static final Session[] SESSIONS = new Session[200_000];
    static int nextSession;

    public static long binaryTrees() {
        long sum = 0;
        for (int depth = 4; depth <= 16; depth += 4) {
            for (int i = 0; i < 1 << 16 - depth; i++) sum += Tree.full(depth).sum();
        }
        return sum;
    }

    public static long persistentTree() {
        Tree tree = null;
        for (int key : NUMBERS) tree = Tree.with(tree, key);
        return tree.sum();
    }

    public static long temporaries() {
        Vector position = new Vector(1, 0, 0), velocity = new Vector(0, 1, 0.1);
        double energy = 0;
        for (int step = 0; step < 200_000; step++) {
            velocity = velocity.plus(position.times(-0.001));
            position = position.plus(velocity.times(0.001));
            energy += velocity.dot(velocity);
        }
        return (long) energy;
    }

    public static long longLivedTable() {
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            Session session = new Session(i, new byte[16 + i % 32], new ArrayList<>(List.of("open")));
            SESSIONS[nextSession = (nextSession + 7919) % SESSIONS.length] = session;
            sum += session.token().length;
        }
        return sum;
    }
}
