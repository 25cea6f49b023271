import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.stream.*;

/** java.util.concurrent under contention, and the ordering of volatile accesses that it stands on. */
public class ConcurrentLibrary {
    static class Flags { volatile int left, right; int leftSaw, rightSaw; }

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        ConcurrentHashMap<Integer, Long> map = new ConcurrentHashMap<>();
        ConcurrentSkipListSet<Integer> set = new ConcurrentSkipListSet<>();
        LongAdder adder = new LongAdder();
        ReadWriteLock lock = new ReentrantReadWriteLock();
        CyclicBarrier barrier = new CyclicBarrier(4);
        long[] guarded = {0};
        Callable<Integer> work = () -> {
            for (int i = 0; i < Show.HOT / 4; i++) {
                map.merge(i % 997, (long) i, Long::sum);
                set.add(i * 31 % 1009);
                adder.add(i);
                lock.writeLock().lock();
                try { guarded[0] += i; } finally { lock.writeLock().unlock(); }
                if (i % 1000 == 0) barrier.await();
            }
            return barrier.await();
        };
        int arrivals = 0;
        for (Future<Integer> result : pool.invokeAll(Collections.nCopies(4, work))) arrivals += result.get();
        Show.line("shared", arrivals, map.hashCode(), set.size(), adder, guarded);

        Flags[] trials = Stream.generate(Flags::new).limit(2 * Show.HOT).toArray(Flags[]::new);
        Future<?> other = pool.submit(() -> { for (Flags f : trials) { f.left = 1; f.leftSaw = f.right; } });
        for (Flags f : trials) { f.right = 1; f.rightSaw = f.left; }
        other.get();
        Show.line("loads that passed a store", Arrays.stream(trials).filter(f -> f.leftSaw + f.rightSaw == 0).count());

        Show.line("futures", CompletableFuture.supplyAsync(() -> 6, pool).thenCombine(CompletableFuture.supplyAsync(() -> 7), (a, b) -> a * b)
            .thenApply(n -> n / (n - 42)).handle((n, e) -> e.getCause()).get());
        Show.failure("timeout", () -> new CompletableFuture<>().get(2, TimeUnit.MILLISECONDS));
        Show.line("parallel stream", LongStream.range(0, 50_000).parallel().map(i -> i * i % 1001).sorted().distinct().sum());
        pool.shutdown();
        Show.line("terminated", pool.awaitTermination(1, TimeUnit.MINUTES));
    }
}
