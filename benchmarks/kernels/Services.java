import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;

/** What a server does for each request. */
public class Services {
    static final int[] NUMBERS = Inputs.ints(20_000, 1 << 28);
    static final String[] WORDS = Inputs.words(20_000);

    public static long addresses() {
        long sum = 0;
        for (int i = 0; i < 2000; i++) {
            URI address = URI.create("https://example.org/" + WORDS[i] + "/../v2?q=" + URLEncoder.encode(WORDS[i + 1] + " & co", StandardCharsets.UTF_8));
            sum += address.normalize().getPath().length() + address.getQuery().length();
        }
        return sum;
    }

    public static long timestamps() {
        long sum = 0;
        for (int i = 0; i < 2000; i++) {
            String text = DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(Instant.ofEpochSecond(NUMBERS[i]).atOffset(ZoneOffset.ofHours(2)));
            sum += OffsetDateTime.parse(text).toEpochSecond();
        }
        return sum;
    }

    public static long headers() {
        long sum = 0;
        for (int i = 0; i + 12 < 10_000; i += 4) {
            Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
            for (int j = i; j < i + 8; j++) headers.computeIfAbsent(WORDS[j], name -> new LinkedList<>()).add(WORDS[j + 4]);
            StringJoiner text = new StringJoiner("\r\n");
            headers.forEach((name, values) -> text.add(name + ": " + String.join(",", values)));
            sum += text.toString().length();
        }
        return sum;
    }

    public static long futures() {
        long sum = 0;
        for (int number : NUMBERS) {
            CompletableFuture<Integer> request = new CompletableFuture<>();
            CompletableFuture<Long> reply = request.thenApply(id -> id / 3).thenCombine(CompletableFuture.completedFuture(7L), (a, b) -> a * b);
            request.complete(number);
            sum += reply.join();
        }
        return sum;
    }

    public static long metrics() {
        ConcurrentSkipListMap<Integer, LongAdder> buckets = new ConcurrentSkipListMap<>();
        BlockingQueue<Integer> waiting = new ArrayBlockingQueue<>(64);
        for (int number : NUMBERS) {
            if (waiting.offer(number % 200)) continue;
            for (Integer next; (next = waiting.poll()) != null; ) buckets.computeIfAbsent(next, key -> new LongAdder()).increment();
        }
        return buckets.headMap(100).values().stream().mapToLong(LongAdder::sum).sum();
    }

    public static long identifiers() {
        SplittableRandom random = new SplittableRandom(5);
        Set<UUID> seen = new LinkedHashSet<>();
        for (int i = 0; i < 10_000; i++) seen.add(UUID.fromString(new UUID(random.nextLong(), random.nextInt(9)).toString()));
        return seen.hashCode();
    }

    public static long permissions() {
        long sum = 0;
        for (int i = 0; i + 20 < 10_000; i += 5) {
            Set<String> granted = new HashSet<>(Arrays.asList(WORDS).subList(i, i + 12));
            granted.retainAll(Set.copyOf(Arrays.asList(WORDS).subList(i + 6, i + 20)));
            sum += granted.stream().sorted().limit(3).collect(Collectors.joining("+")).length();
        }
        return sum;
    }
}
