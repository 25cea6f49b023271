import java.util.*;
import java.util.function.Function;
import java.util.stream.*;

public class Streams {
    record Order(String customer, int quantity, double price) { }

    static final String[] WORDS = Inputs.words(30_000);
    static final int[] NUMBERS = Inputs.ints(30_000, 1000);
    static final List<Order> ORDERS =
        IntStream.range(0, 30_000).mapToObj(i -> new Order(WORDS[i], NUMBERS[i] % 10, NUMBERS[i] / 4.0)).toList();

    public static long primitivePipeline() {
        return IntStream.range(0, 500_000).filter(i -> i % 3 != 0).mapToLong(i -> (long) i * i).map(n -> n ^ n >> 7).sum();
    }

    public static long grouping() {
        Map<String, Double> totals = ORDERS.stream().filter(order -> order.quantity() > 1)
            .collect(Collectors.groupingBy(Order::customer, Collectors.summingDouble(order -> order.quantity() * order.price())));
        return totals.values().stream().mapToLong(Math::round).sum();
    }

    public static long manyShortStreams() {
        long sum = 0;
        for (int i = 0; i < 10_000; i++) {
            sum += ORDERS.subList(i, i + 8).stream().filter(order -> order.price() > 100).map(Order::customer)
                .flatMap(name -> Stream.of(name, name)).skip(3).findFirst().map(String::length).orElse(0);
        }
        return sum;
    }

    public static long composedFunctions() {
        long sum = 0;
        for (int number : NUMBERS) {
            Function<Integer, Integer> add = x -> x + number;
            sum += Optional.of(number).filter(x -> x > 10).map(add.andThen(x -> x * 3).compose(Math::abs)).orElseGet(() -> -number);
        }
        return sum;
    }
}
