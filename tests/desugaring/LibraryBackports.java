import static other.Digest.*;

import java.util.*;
import java.util.concurrent.atomic.*;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The backports on text, objects and collections, against the results of the real library. */
public class LibraryBackports {
    public static void main(String[] args) {
        check("strip", TEXTS, a -> a.strip(), a -> a.stripLeading(), a -> a.stripTrailing(), a -> a.isBlank(),
            a -> a.formatted(), a -> new StringBuilder(a).isEmpty());
        check("repeat", TEXTS, SMALL, (a, b) -> a.repeat(b));
        check("join", TEXTS, TEXTS, TEXTS, (a, b, c) -> String.join(a), (a, b, c) -> String.join(a, b, c),
            (a, b, c) -> String.join(a, Arrays.asList(b, c)), (a, b, c) -> String.join(a, (List<String>) null));
        check("compare", TEXTS, TEXTS, (a, b) -> CharSequence.compare(a, new StringBuilder(b)),
            (a, b) -> Objects.compare(a, b, String::compareTo));
        check("Character.toString", INTS, a -> Character.toString(a));
        check("Objects of one", TEXTS, a -> Objects.hashCode(a), a -> Objects.toString(a), a -> Objects.isNull(a),
            a -> Objects.nonNull(a), a -> Objects.requireNonNull(a));
        check("Objects of two", TEXTS, TEXTS, (a, b) -> Objects.equals(a, b), (a, b) -> Objects.deepEquals(a, b),
            (a, b) -> Objects.hash(a, b), (a, b) -> Objects.toString(a, b), (a, b) -> Objects.requireNonNull(a, b),
            (a, b) -> Objects.requireNonNullElse(a, b), (a, b) -> Objects.requireNonNullElseGet(a, () -> b));
        check("deepEquals", SMALL, SMALL, (a, b) -> Objects.deepEquals(new int[] {a}, new int[] {b}),
            (a, b) -> Objects.deepEquals(new int[] {a}, new long[] {b}),
            (a, b) -> Objects.deepEquals(new long[][] {{a}}, new long[][] {{b}}));
        check("empty", () -> Collections.emptyIterator().hasNext(), () -> Collections.emptyIterator().next(),
            () -> Collections.emptyListIterator().previousIndex(),
            () -> Collections.emptyEnumeration().hasMoreElements());
        check("List.of", TEXTS, TEXTS, (a, b) -> List.of(), (a, b) -> List.of(a), (a, b) -> List.of(a, b),
            (a, b) -> List.of(a, "1", "2", "3", "4", "5", "6", "7", "8", b), (a, b) -> List.of(new String[] {a, b}),
            (a, b) -> List.of(a).add(b), (a, b) -> List.copyOf(Arrays.asList(a, b)));
        check("Set.of", TEXTS, TEXTS, (a, b) -> Set.of(), (a, b) -> Set.of(a), (a, b) -> Set.of(a, b),
            (a, b) -> Set.of(a, "1", "2", "3", "4", "5", "6", "7", "8", b), (a, b) -> Set.of(new String[] {a, b}),
            (a, b) -> Set.of(a).add(b), (a, b) -> Set.copyOf(Arrays.asList(a, b)));
        check("Map.of", TEXTS, TEXTS, (a, b) -> Map.of(), (a, b) -> Map.of(a, 1, b, 2),
            (a, b) -> Map.of(1, a, 2, b, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10), (a, b) -> Map.entry(a, b),
            (a, b) -> Map.entry(a, b).setValue(a), (a, b) -> Map.ofEntries(Map.entry(a, 1), Map.entry(b, 2)),
            (a, b) -> Map.copyOf(Collections.singletonMap(a, b)), (a, b) -> Map.of(a, b).put(a, b));
        check("Arrays.equals boolean", BOOLEANS, BOOLEANS,
            (a, b) -> Arrays.equals(new boolean[] {b, a}, 1, 2, new boolean[] {b}, 0, 1));
        check("Arrays.equals byte", BYTES, BYTES,
            (a, b) -> Arrays.equals(new byte[] {b, a}, 1, 2, new byte[] {b}, 0, 1));
        check("Arrays.equals short", SHORTS, SHORTS,
            (a, b) -> Arrays.equals(new short[] {b, a}, 1, 2, new short[] {b}, 0, 1));
        check("Arrays.equals char", CHARS, CHARS,
            (a, b) -> Arrays.equals(new char[] {b, a}, 1, 2, new char[] {b}, 0, 1));
        check("Arrays.equals int", INTS, INTS, (a, b) -> Arrays.equals(new int[] {b, a}, 1, 2, new int[] {b}, 0, 1));
        check("Arrays.equals long", LONGS, LONGS,
            (a, b) -> Arrays.equals(new long[] {b, a}, 1, 2, new long[] {b}, 0, 1));
        check("Arrays.equals float", FLOATS, FLOATS,
            (a, b) -> Arrays.equals(new float[] {b, a}, 1, 2, new float[] {b}, 0, 1));
        check("Arrays.equals double", DOUBLES, DOUBLES,
            (a, b) -> Arrays.equals(new double[] {b, a}, 1, 2, new double[] {b}, 0, 1));
        check("Arrays.equals Object", TEXTS, TEXTS,
            (a, b) -> Arrays.equals(new Object[] {b, a}, 1, 2, new Object[] {b}, 0, 1));
        check("Arrays.equals ranges", SMALL, SMALL, SMALL,
            (a, b, c) -> Arrays.equals(new int[3], a, b, new int[2], 1, c));
        check("Optional", TEXTS, TEXTS, (a, b) -> Optional.ofNullable(a).isEmpty(),
            (a, b) -> Optional.ofNullable(a).orElseThrow(), (a, b) -> Optional.ofNullable(a).stream().count(),
            (a, b) -> Optional.ofNullable(a).or(() -> b == null ? null : Optional.of(b)),
            (a, b) -> Optional.ofNullable(a).or(null), (a, b) -> Stream.ofNullable(a).count(),
            (a, b) -> Predicate.not(String::isEmpty).test(a),
            (a, b) -> { String[] seen = {b}; Optional.ofNullable(a).ifPresentOrElse(v -> seen[0] = v,
            () -> seen[0] += 1); return seen[0]; });
        check("OptionalInt", new OptionalInt[] {OptionalInt.empty(), OptionalInt.of(3)}, a -> a.isEmpty(),
            a -> a.orElseThrow(), a -> a.stream().sum(),
            a -> { Object[] seen = {null}; a.ifPresentOrElse(v -> seen[0] = v,
            () -> seen[0] = "none"); return seen[0]; });
        check("OptionalLong", new OptionalLong[] {OptionalLong.empty(), OptionalLong.of(3)}, a -> a.isEmpty(),
            a -> a.orElseThrow(), a -> a.stream().sum(),
            a -> { Object[] seen = {null}; a.ifPresentOrElse(v -> seen[0] = v,
            () -> seen[0] = "none"); return seen[0]; });
        check("OptionalDouble", new OptionalDouble[] {OptionalDouble.empty(), OptionalDouble.of(3)}, a -> a.isEmpty(),
            a -> a.orElseThrow(), a -> a.stream().sum(),
            a -> { Object[] seen = {null}; a.ifPresentOrElse(v -> seen[0] = v,
            () -> seen[0] = "none"); return seen[0]; });
        check("ThreadLocal", () -> ThreadLocal.withInitial(() -> 5).get(), () -> ThreadLocal.withInitial(null));
        check("getParameterCount", () -> String.class.getMethod("charAt", int.class).getParameterCount(),
            () -> String.class.getConstructor().getParameterCount());
        check("compareAndSet", TEXTS, TEXTS, (a, b) -> new AtomicReference<>(a).compareAndSet(b, ""),
            (a, b) -> new AtomicReferenceArray<>(new String[] {a}).compareAndSet(0, b, ""));
    }
}
