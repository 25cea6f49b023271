import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.function.Consumer;

/** The records, rules and bookkeeping of an application. */
public class Business {
    static final int[] NUMBERS = Inputs.ints(20_000, 1 << 16);
    static final String[] WORDS = Inputs.words(20_000);

    enum Status { NEW, PAID, SHIPPED, RETURNED, LOST }
    record Key(String region, int year, Status status) { }
    record Order(int id, String customer, long cents, Status status) { }

    static final List<Order> ORDERS = new ArrayList<>();
    static {
        for (int i = 0; i < NUMBERS.length; i++) ORDERS.add(new Order(i, WORDS[i], NUMBERS[i], Status.values()[NUMBERS[i] % 5]));
    }

    public static long recordKeys() {
        Map<Key, long[]> totals = new HashMap<>();
        for (Order order : ORDERS) {
            totals.computeIfAbsent(new Key(order.customer(), 2000 + order.id() % 3, order.status()), key -> new long[1])[0] += order.cents();
        }
        long sum = 0;
        for (Map.Entry<Key, long[]> entry : totals.entrySet()) sum += entry.getValue()[0] * entry.getKey().year();
        return sum;
    }

    public static long chainedComparators() {
        List<Order> sorted = new ArrayList<>(ORDERS.subList(0, 6000));
        sorted.sort(Comparator.comparing(Order::status).thenComparing(Order::customer).thenComparingLong(Order::cents).reversed());
        return sorted.get(17).cents() + sorted.get(3000).cents();
    }

    public static long interest() {
        BigDecimal total = BigDecimal.ZERO, rate = new BigDecimal("0.0375"), months = BigDecimal.valueOf(12);
        for (Order order : ORDERS) {
            BigDecimal amount = BigDecimal.valueOf(order.cents(), 2);
            total = total.add(amount.multiply(rate).divide(months, 4, RoundingMode.HALF_EVEN).setScale(2, RoundingMode.HALF_UP));
        }
        return total.unscaledValue().longValue();
    }

    public static long workingDays() {
        LocalDate start = LocalDate.of(1999, 3, 1);
        long sum = 0;
        for (int number : NUMBERS) {
            LocalDate due = start.plusDays(number % 9000).plusMonths(1);
            while (due.getDayOfWeek() == DayOfWeek.SATURDAY || due.getDayOfWeek() == DayOfWeek.SUNDAY) due = due.plusDays(1);
            sum += ChronoUnit.DAYS.between(start, due) + due.getDayOfYear();
        }
        return sum;
    }

    public static long events() {
        EnumMap<Status, List<Consumer<Order>>> listeners = new EnumMap<>(Status.class);
        EnumSet<Status> closed = EnumSet.of(Status.RETURNED, Status.LOST);
        long[] seen = new long[3];
        for (Status status : Status.values()) {
            listeners.put(status, List.of(order -> seen[0]++, order -> seen[1] += order.cents(), order -> {
                if (closed.contains(order.status())) seen[2] += order.customer().length();
            }));
        }
        for (int round = 0; round < 5; round++) {
            for (Order order : ORDERS) listeners.get(order.status()).forEach(listener -> listener.accept(order));
        }
        return seen[0] + seen[1] + seen[2];
    }

    public static long optionals() {
        long sum = 0;
        for (int round = 0; round < 10; round++) {
            for (Order order : ORDERS) {
                sum += Optional.of(order).filter(it -> it.status() != Status.LOST).map(Order::customer).map(String::length).orElse(-1);
            }
        }
        return sum;
    }
}
