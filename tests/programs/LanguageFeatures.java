// flags: -ea -da:Show
import java.io.*;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** What javac turns into invokedynamic and synthetic members: lambdas, records, enums, sealed types, assertions. */
public class LanguageFeatures {
    sealed interface Term permits Number, Sum { }
    record Number(double value) implements Term, Serializable { }
    record Sum(Term left, Term right, int weight) implements Term { }
    enum Level { LOW, HIGH { int cost() { return 9; } }; int cost() { return 1; } }

    static double evaluate(Term term) {
        return term instanceof Sum sum ? (evaluate(sum.left()) + evaluate(sum.right())) * sum.weight() : ((Number) term).value();
    }

    static Object throughSerialization(Object value) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream output = new ObjectOutputStream(bytes)) { output.writeObject(value); }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    public static void main(String[] arguments) throws Exception {
        Term term = new Sum(new Number(1.5), new Number(Double.NaN), 2);
        Show.line("record", term, term.equals(new Sum(new Number(1.5), new Number(Double.NaN), 2)), term.hashCode());
        Show.line("sealed", (Object) Term.class.getPermittedSubclasses());
        Show.line("enum", EnumSet.allOf(Level.class), Level.valueOf("HIGH").cost(), switch (Level.LOW) { case LOW -> 1; case HIGH -> 2; });
        Show.message("assertion", () -> { assert arguments.length > 0 : "on"; });
        Show.line("assertion off by scope", Show.class.desiredAssertionStatus());

        Function<Double, Term> constructor = Number::new;
        IntFunction<long[]> arrays = long[]::new;
        ToLongFunction<String> widened = String::length;
        long sum = 0;
        for (int i = 0; i < Show.HOT; i++) {
            long captured = i;
            double half = i / 2.0;
            DoubleUnaryOperator lambda = x -> x * half + captured;
            sum = Show.mix(sum, lambda.andThen(Math::abs).applyAsDouble(evaluate(new Sum(constructor.apply(half), new Number(-9), i))));
            sum += arrays.apply(i % 3).length + widened.applyAsLong("four");
        }
        Show.line("lambdas", sum);
        Show.line("stream", IntStream.range(0, 5000).boxed().filter(i -> i % 3 > 0).flatMap(i -> Stream.of(i, -i * 2))
            .collect(Collectors.groupingBy(i -> i % 3, TreeMap::new, Collectors.summingLong(i -> i))));
        Supplier<Term> serializable = (Supplier<Term> & Serializable) () -> new Number(arguments.length);
        Show.line("serialized", ((Supplier<?>) throughSerialization(serializable)).get(),
            throughSerialization(new ArrayList<>(List.of(Level.HIGH, new Number(2), new Date(5).getTime()))));
    }
}
