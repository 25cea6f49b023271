// flags: -Xmx48m
import java.util.Random;

/** Threads rewire long-lived graphs while collections move them: old-to-young stores, large arrays, identity hashes. */
public class HeapChurn {
    static final class Node implements Cloneable {
        final int id, hash;
        final long[] payload;
        Node left, right;

        Node(int id) {
            this.id = id;
            hash = id % 8 == 0 ? System.identityHashCode(this) : 0;
            payload = new long[id % 5000 == 0 ? 40_000 : id % 12 + 1];
            payload[payload.length - 1] = id;
        }

        long check() {
            if (payload[payload.length - 1] != id || hash != 0 && hash != hashCode()) throw new AssertionError(id);
            return id;
        }
    }

    static long churn(int seed) {
        Random random = new Random(seed);
        Node[] table = new Node[40_000];
        long sum = 0;
        for (int id = 0; id < 100_000; id++) {
            Node node = new Node(id), old = table[random.nextInt(table.length)];
            if (old != null) {
                sum = Show.mix(sum, old.check() + (old.left == null ? 0 : old.left.check()));
                node.right = old.left;
                old.left = new Node(id + 1);
            }
            table[random.nextInt(table.length)] = node;
            if (id % 1000 == 0) System.arraycopy(table, random.nextInt(30_000), table, random.nextInt(30_000), 2000);
            if (id % 30_000 == 0) table = table.clone();
        }
        for (Node node : table) if (node != null) sum = Show.mix(sum, node.check() + (node.right == null ? 0 : node.right.check()));
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        Object[] chain = null;
        for (int i = 0; i < 100_000; i++) chain = new Object[] {chain};
        long[] sums = new long[2];
        Thread other = new Thread(() -> sums[1] = churn(2));
        other.start();
        sums[0] = churn(1);
        System.gc();
        other.join();
        int length = 0;
        for (; chain != null; chain = (Object[]) chain[0]) length++;
        Show.line("graphs", sums, length);
    }
}
