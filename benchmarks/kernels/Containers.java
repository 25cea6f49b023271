import java.util.*;

public class Containers {
    static final int[] KEYS = Inputs.ints(50_000, 20_000);
    static final String[] WORDS = Inputs.words(50_000);

    record Cell(int row, int column) { }

    record Employee(String name, int age, long salary) { }

    public static long wordCounts() {
        Map<String, Integer> counts = new HashMap<>();
        for (String word : WORDS) counts.merge(word, 1, Integer::sum);
        long sum = 0;
        for (Map.Entry<String, Integer> entry : counts.entrySet()) sum += (long) entry.getKey().length() * entry.getValue();
        return sum + counts.size();
    }

    public static long treeRanges() {
        TreeMap<Integer, Integer> tree = new TreeMap<>();
        long sum = 0;
        for (int i = 0; i < 10_000; i++) {
            tree.put(KEYS[i], i);
            Map.Entry<Integer, Integer> below = tree.floorEntry(KEYS[i + 10_000]);
            if (below != null) sum += i % 3 == 0 ? tree.remove(below.getKey()) : below.getValue();
        }
        return sum;
    }

    public static long listIteration() {
        List<Integer> list = new ArrayList<>();
        for (int key : KEYS) list.add(key);
        long sum = 0;
        for (int round = 2; round < 22; round++) {
            for (int value : list) if (value % round == 0) sum += value;
        }
        list.removeIf(value -> value % 2 == 0);
        return sum + list.size();
    }

    public static long leastRecentlyUsed() {
        Map<Integer, String> cache = new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, String> eldest) {
                return size() > 5000;
            }
        };
        long hits = 0;
        for (int i = 0; i < KEYS.length; i++) {
            if (cache.get(KEYS[i]) != null) hits++;
            else cache.put(KEYS[i], WORDS[i]);
        }
        return hits;
    }

    public static long gridSearch() {
        Set<Cell> seen = new HashSet<>();
        Deque<Cell> queue = new ArrayDeque<>(List.of(new Cell(0, 0), new Cell(60, 60)));
        while (!queue.isEmpty()) {
            Cell at = queue.poll();
            for (int side = 0; side < 4; side++) {
                Cell next = new Cell(at.row() + (side - 1) % 2, at.column() + (side - 2) % 2);
                boolean inside = next.row() >= 0 && next.row() < 120 && next.column() >= 0 && next.column() < 120;
                if (inside && KEYS[next.row() * 120 + next.column()] % 5 != 0 && seen.add(next)) queue.add(next);
            }
        }
        return seen.size();
    }

    public static long shortestPaths() {
        int[] distance = new int[10_000];
        Arrays.fill(distance, Integer.MAX_VALUE);
        PriorityQueue<int[]> queue = new PriorityQueue<>((a, b) -> Integer.compare(a[1], b[1]));
        queue.add(new int[] {0, 0});
        long total = 0;
        while (!queue.isEmpty()) {
            int[] top = queue.poll();
            if (distance[top[0]] <= top[1]) continue;
            total += distance[top[0]] = top[1];
            for (int edge = top[0] * 5; edge < top[0] * 5 + 3; edge++) {
                queue.add(new int[] {KEYS[edge] / 2, top[1] + KEYS[edge + 1] % 100});
            }
        }
        return total;
    }

    public static long sortByComparator() {
        List<Employee> staff = new ArrayList<>();
        for (int i = 0; i < 10_000; i++) staff.add(new Employee(WORDS[i], 20 + KEYS[i] % 45, KEYS[i + 1]));
        staff.sort(Comparator.comparingInt(Employee::age).thenComparing(Employee::name).thenComparingLong(Employee::salary));
        return staff.get(1234).salary() + staff.get(8765).name().hashCode();
    }
}
