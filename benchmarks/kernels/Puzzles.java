import java.util.*;

/** Search, simulation and dynamic programming. */
public class Puzzles {
    static final int[] NUMBERS = Inputs.ints(100_000, 1 << 14);
    static final double[] REALS = Inputs.doubles(100_000);
    static final String[] WORDS = Inputs.words(30_000);

    static int queens(int[] columns, int row) {
        if (row == columns.length) return 1;
        int found = 0;
        next:
        for (int column = 0; column < columns.length; column++) {
            for (int above = 0; above < row; above++) {
                if (columns[above] == column || Math.abs(columns[above] - column) == row - above) continue next;
            }
            columns[row] = column;
            found += queens(columns, row + 1);
        }
        return found;
    }

    public static long backtracking() {
        return queens(new int[9], 0);
    }

    public static long life() {
        int size = 64;
        boolean[][] cells = new boolean[size][size];
        for (int i = 0; i < size * size; i++) cells[i / size][i % size] = NUMBERS[i] % 3 == 0;
        long alive = 0;
        for (int generation = 0; generation < 20; generation++) {
            boolean[][] next = new boolean[size][size];
            for (int y = 0; y < size; y++) {
                for (int x = 0; x < size; x++) {
                    int around = 0;
                    for (int dy = -1; dy <= 1; dy++) {
                        for (int dx = -1; dx <= 1; dx++) {
                            if ((dx != 0 || dy != 0) && cells[Math.floorMod(y + dy, size)][Math.floorMod(x + dx, size)]) around++;
                        }
                    }
                    if (next[y][x] = around == 3 || around == 2 && cells[y][x]) alive++;
                }
            }
            cells = next;
        }
        return alive;
    }

    public static long knapsack() {
        long[] best = new long[10_000];
        for (int item = 0; item < 200; item++) {
            int weight = 1 + NUMBERS[item] % 500, value = NUMBERS[item + 200];
            for (int room = best.length - 1; room >= weight; room--) best[room] = Math.max(best[room], best[room - weight] + value);
        }
        return best[best.length - 1];
    }

    public static long disjointSets() {
        int[] parent = new int[1 << 14];
        Arrays.setAll(parent, i -> i);
        BitSet roots = new BitSet();
        for (int i = 0; i < NUMBERS.length; i += 2) {
            int a = root(parent, NUMBERS[i]), b = root(parent, NUMBERS[i + 1]);
            if (i % 14 == 0) parent[a] = b;
            roots.flip(a);
        }
        return roots.stream().asLongStream().sum();
    }

    static int root(int[] parent, int node) {
        while (parent[node] != node) node = parent[node] = parent[parent[node]];
        return node;
    }

    static class Trie {
        final Trie[] children = new Trie[26];
        int count;
    }

    public static long prefixTree() {
        Trie top = new Trie();
        long shared = 0;
        for (String word : WORDS) {
            Trie node = top;
            for (char letter : word.toCharArray()) {
                if (node.children[letter - 'a'] == null) node.children[letter - 'a'] = new Trie();
                node = node.children[letter - 'a'];
                shared += node.count++;
            }
        }
        return shared;
    }

    record Cell(int x, int y) { }

    public static long maze() {
        Set<Cell> seen = new HashSet<>();
        Deque<Cell> waiting = new ArrayDeque<>(List.of(new Cell(50, 50)));
        long sum = 0;
        while (!waiting.isEmpty()) {
            Cell cell = waiting.poll();
            sum += cell.x();
            for (int[] step : new int[][] {{0, 1}, {1, 0}, {0, -1}, {-1, 0}}) {
                Cell next = new Cell(cell.x() + step[0], cell.y() + step[1]);
                boolean isInside = next.x() >= 0 && next.y() >= 0 && next.x() < 100 && next.y() < 100;
                if (isInside && NUMBERS[next.x() * 100 + next.y()] % 5 != 0 && seen.add(next)) waiting.add(next);
            }
        }
        return sum;
    }

    public static long clusters() {
        double[][] centres = new double[8][];
        for (int i = 0; i < centres.length; i++) centres[i] = Arrays.copyOfRange(REALS, 5 * i, 5 * i + 5);
        long sum = 0;
        for (int point = 0; point < REALS.length; point += 5) {
            int nearest = 0;
            double least = Double.MAX_VALUE;
            for (int i = 0; i < centres.length; i++) {
                double distance = 0;
                for (int axis = 0; axis < centres[i].length; axis++) distance += Math.pow(REALS[point + axis] - centres[i][axis], 2);
                if (distance < least) {
                    least = distance;
                    nearest = i;
                }
            }
            sum += nearest + Math.round(least * 100);
        }
        return sum;
    }
}
