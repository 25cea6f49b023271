/** Builds and drops complete trees of every fourth depth beside one long-lived tree. Usage: BinaryTrees DEPTH. */
public final class BinaryTrees {
    record Node(Node left, Node right) {
        static Node of(int depth) {
            return depth == 0 ? new Node(null, null) : new Node(of(depth - 1), of(depth - 1));
        }

        int size() {
            return left == null ? 1 : 1 + left.size() + right.size();
        }
    }

    public static void main(String[] args) {
        int deepest = Integer.parseInt(args[0]);
        long nodes = Node.of(deepest + 1).size();
        Node kept = Node.of(deepest);
        for (int depth = 4; depth <= deepest; depth += 4) {
            for (int i = 0; i < 1 << (deepest - depth + 4); i++) nodes += Node.of(depth).size();
        }
        System.out.println(nodes + kept.size());
    }
}
