import java.util.*;

/** Small programs with data structures of their own. */
public class Models {
    static final int[] NUMBERS = Inputs.ints(65_536, 1 << 16);
    static final double[] REALS = Inputs.doubles(65_536);

    record Complex(double re, double im) {
        Complex plus(Complex o) { return new Complex(re + o.re, im + o.im); }
        Complex minus(Complex o) { return new Complex(re - o.re, im - o.im); }
        Complex times(Complex o) { return new Complex(re * o.re - im * o.im, re * o.im + im * o.re); }
    }

    static Complex[] transform(int start, int stride, int count) {
        if (count == 1) return new Complex[] {new Complex(REALS[start], 0)};
        Complex[] even = transform(start, 2 * stride, count / 2), odd = transform(start + stride, 2 * stride, count / 2), all = new Complex[count];
        Complex step = new Complex(Math.cos(2 * Math.PI / count), Math.sin(2 * Math.PI / count)), turn = new Complex(1, 0);
        for (int i = 0; i < count / 2; i++, turn = turn.times(step)) {
            all[i] = even[i].plus(turn.times(odd[i]));
            all[i + count / 2] = even[i].minus(turn.times(odd[i]));
        }
        return all;
    }

    public static long fourier() {
        return Math.round(transform(0, 1, 8192)[77].re() * 1000);
    }

    static class Node {
        int key, height = 1;
        Node left, right;

        static int height(Node node) { return node == null ? 0 : node.height; }

        Node measured() {
            height = 1 + Math.max(height(left), height(right));
            return this;
        }

        Node rotated(boolean toLeft) {
            Node top = toLeft ? right : left;
            if (toLeft) { right = top.left; top.left = measured(); } else { left = top.right; top.right = measured(); }
            return top.measured();
        }

        static Node with(Node node, int key) {
            if (node == null) {
                (node = new Node()).key = key;
                return node;
            }
            if (key < node.key) node.left = with(node.left, key);
            else node.right = with(node.right, key);
            int lean = height(node.left) - height(node.right);
            if (lean > 1 && key >= node.left.key) node.left = node.left.rotated(true);
            if (lean < -1 && key < node.right.key) node.right = node.right.rotated(false);
            return Math.abs(lean) > 1 ? node.rotated(lean < 0) : node.measured();
        }
    }

    public static long balancedTree() {
        Node top = null;
        for (int i = 0; i < 15_000; i++) top = Node.with(top, NUMBERS[i] << 14 | i);
        return top.key + top.height;
    }

    record Order(boolean buys, int price, int size, int arrival) { }

    public static long orderBook() {
        Queue<Order> bids = new PriorityQueue<>(Comparator.comparingInt(Order::price).reversed().thenComparingInt(Order::arrival));
        Queue<Order> asks = new PriorityQueue<>(Comparator.comparingInt(Order::price).thenComparingInt(Order::arrival));
        long traded = 0;
        for (int i = 0; i < 15_000; i++) {
            Order order = new Order(NUMBERS[i] % 2 == 0, 1000 + NUMBERS[i + 1] % 50, 1 + NUMBERS[i + 2] % 9, i);
            (order.buys() ? bids : asks).add(order);
            while (!bids.isEmpty() && !asks.isEmpty() && bids.peek().price() >= asks.peek().price()) traded += Math.min(bids.poll().size(), asks.poll().size());
        }
        return traded;
    }

    public static long allPairs() {
        int[][] distance = new int[128][128];
        for (int i = 0; i < 128 * 128; i++) distance[i / 128][i % 128] = NUMBERS[i];
        for (int via = 0; via < distance.length; via++) {
            for (int[] row : distance) {
                for (int to = 0; to < row.length; to++) {
                    if (row[via] + distance[via][to] < row[to]) row[to] = row[via] + distance[via][to];
                }
            }
        }
        return Arrays.deepHashCode(distance);
    }

    public static long heat() {
        double[] now = REALS.clone(), next = new double[now.length];
        for (int step = 0; step < 20; step++) {
            for (int y = 1; y < 255; y++) {
                for (int x = 1; x < 255; x++) {
                    int at = y * 256 + x;
                    next[at] = now[at] + 0.2 * (now[at - 1] + now[at + 1] + now[at - 256] + now[at + 256] - 4 * now[at]);
                }
            }
            double[] old = now;
            now = next;
            next = old;
        }
        return (long) (now[30_000] * 1e9);
    }

    public static long radixSort() {
        int[] values = NUMBERS.clone(), sorted = new int[values.length];
        for (int shift = 0; shift < 16; shift += 4) {
            int[] starts = new int[17];
            for (int value : values) starts[(value >> shift & 15) + 1]++;
            for (int digit = 1; digit < starts.length; digit++) starts[digit] += starts[digit - 1];
            for (int value : values) sorted[starts[value >> shift & 15]++] = value;
            System.arraycopy(sorted, 0, values, 0, values.length);
        }
        return values[1234] + Arrays.binarySearch(values, values[999]);
    }

    static class Particle {
        float x, y, dx, dy;
        int life;
    }

    public static long particles() {
        List<Particle> all = new ArrayList<>();
        long bounces = 0;
        for (int frame = 0; frame < 300; frame++) {
            for (int i = 0; i < 20; i++) {
                Particle fresh = new Particle();
                fresh.dx = (float) REALS[frame * 20 + i];
                fresh.life = NUMBERS[frame * 20 + i] % 150;
                all.add(fresh);
            }
            for (Particle each : all) {
                each.x += each.dx;
                each.y += each.dy += 0.1f;
                if (each.y > 9 && each.dy > 0) {
                    each.dy *= -0.8f;
                    bounces++;
                }
            }
            all.removeIf(each -> each.life-- == 0);
        }
        return bounces;
    }
}
