import static other.Digest.*;

import java.util.Objects;

/** The backports on numbers, against the results of the real library. */
public class NumberBackports {
    public static void main(String[] args) {
        check("Boolean of one", BOOLEANS, a -> Boolean.hashCode(a));
        check("Boolean of two", BOOLEANS, BOOLEANS, (a, b) -> Boolean.compare(a, b),
            (a, b) -> Boolean.logicalAnd(a, b), (a, b) -> Boolean.logicalOr(a, b), (a, b) -> Boolean.logicalXor(a, b));
        check("Byte of one", BYTES, a -> Byte.hashCode(a), a -> Byte.toUnsignedInt(a), a -> Byte.toUnsignedLong(a));
        check("Byte of two", BYTES, BYTES, (a, b) -> Byte.compare(a, b), (a, b) -> Byte.compareUnsigned(a, b));
        check("Short of one", SHORTS, a -> Short.hashCode(a), a -> Short.toUnsignedInt(a),
            a -> Short.toUnsignedLong(a));
        check("Short of two", SHORTS, SHORTS, (a, b) -> Short.compare(a, b), (a, b) -> Short.compareUnsigned(a, b));
        check("Character of one", CHARS, a -> Character.hashCode(a));
        check("Character of two", CHARS, CHARS, (a, b) -> Character.compare(a, b));
        check("Integer of one", INTS, a -> Integer.hashCode(a), a -> Integer.toUnsignedString(a),
            a -> Integer.toUnsignedLong(a));
        check("Integer of two", INTS, INTS, (a, b) -> Integer.compare(a, b), (a, b) -> Integer.min(a, b),
            (a, b) -> Integer.max(a, b), (a, b) -> Integer.sum(a, b), (a, b) -> Integer.compareUnsigned(a, b),
            (a, b) -> Integer.divideUnsigned(a, b), (a, b) -> Integer.remainderUnsigned(a, b));
        check("Long of one", LONGS, a -> Long.hashCode(a), a -> Long.toUnsignedString(a));
        check("Long of two", LONGS, LONGS, (a, b) -> Long.compare(a, b), (a, b) -> Long.min(a, b),
            (a, b) -> Long.max(a, b), (a, b) -> Long.sum(a, b), (a, b) -> Long.compareUnsigned(a, b),
            (a, b) -> Long.divideUnsigned(a, b), (a, b) -> Long.remainderUnsigned(a, b));
        check("Float of one", FLOATS, a -> Float.hashCode(a), a -> Float.isFinite(a));
        check("Float of two", FLOATS, FLOATS, (a, b) -> Float.compare(a, b), (a, b) -> Float.min(a, b),
            (a, b) -> Float.max(a, b), (a, b) -> Float.sum(a, b));
        check("Double of one", DOUBLES, a -> Double.hashCode(a), a -> Double.isFinite(a));
        check("Double of two", DOUBLES, DOUBLES, (a, b) -> Double.compare(a, b), (a, b) -> Double.min(a, b),
            (a, b) -> Double.max(a, b), (a, b) -> Double.sum(a, b));
        check("Integer.toUnsignedString", INTS, RADIXES, (a, b) -> Integer.toUnsignedString(a, b));
        check("parseUnsignedInt", NUMERALS, RADIXES, (a, b) -> Integer.parseUnsignedInt(a),
            (a, b) -> Integer.parseUnsignedInt(a, b));
        check("parseInt of a range", NUMERALS, SMALL, SMALL, (a, b, c) -> Integer.parseInt(a, b, c, 10),
            (a, b, c) -> Integer.parseUnsignedInt(a, b, c, 16));
        check("addExact ints ints", INTS, INTS, (a, b) -> Math.addExact(a, b), (a, b) -> StrictMath.addExact(a, b));
        check("subtractExact ints ints", INTS, INTS, (a, b) -> Math.subtractExact(a, b),
            (a, b) -> StrictMath.subtractExact(a, b));
        check("multiplyExact ints ints", INTS, INTS, (a, b) -> Math.multiplyExact(a, b),
            (a, b) -> StrictMath.multiplyExact(a, b));
        check("floorDiv ints ints", INTS, INTS, (a, b) -> Math.floorDiv(a, b), (a, b) -> StrictMath.floorDiv(a, b));
        check("floorMod ints ints", INTS, INTS, (a, b) -> Math.floorMod(a, b), (a, b) -> StrictMath.floorMod(a, b));
        check("incrementExact ints", INTS, a -> Math.incrementExact(a), a -> StrictMath.incrementExact(a));
        check("decrementExact ints", INTS, a -> Math.decrementExact(a), a -> StrictMath.decrementExact(a));
        check("negateExact ints", INTS, a -> Math.negateExact(a), a -> StrictMath.negateExact(a));
        check("absExact ints", INTS, a -> Math.absExact(a), a -> StrictMath.absExact(a));
        check("checkIndex ints", INTS, INTS, INTS, (a, b, c) -> Objects.checkIndex(a, b),
            (a, b, c) -> Objects.checkFromToIndex(a, b, c), (a, b, c) -> Objects.checkFromIndexSize(a, b, c));
        check("Long.toUnsignedString", LONGS, RADIXES, (a, b) -> Long.toUnsignedString(a, b));
        check("parseUnsignedLong", NUMERALS, RADIXES, (a, b) -> Long.parseUnsignedLong(a),
            (a, b) -> Long.parseUnsignedLong(a, b));
        check("parseLong of a range", NUMERALS, SMALL, SMALL, (a, b, c) -> Long.parseLong(a, b, c, 10),
            (a, b, c) -> Long.parseUnsignedLong(a, b, c, 16));
        check("addExact longs longs", LONGS, LONGS, (a, b) -> Math.addExact(a, b), (a, b) -> StrictMath.addExact(a, b));
        check("subtractExact longs longs", LONGS, LONGS, (a, b) -> Math.subtractExact(a, b),
            (a, b) -> StrictMath.subtractExact(a, b));
        check("multiplyExact longs longs", LONGS, LONGS, (a, b) -> Math.multiplyExact(a, b),
            (a, b) -> StrictMath.multiplyExact(a, b));
        check("floorDiv longs longs", LONGS, LONGS, (a, b) -> Math.floorDiv(a, b), (a, b) -> StrictMath.floorDiv(a, b));
        check("floorMod longs longs", LONGS, LONGS, (a, b) -> Math.floorMod(a, b), (a, b) -> StrictMath.floorMod(a, b));
        check("incrementExact longs", LONGS, a -> Math.incrementExact(a), a -> StrictMath.incrementExact(a));
        check("decrementExact longs", LONGS, a -> Math.decrementExact(a), a -> StrictMath.decrementExact(a));
        check("negateExact longs", LONGS, a -> Math.negateExact(a), a -> StrictMath.negateExact(a));
        check("absExact longs", LONGS, a -> Math.absExact(a), a -> StrictMath.absExact(a));
        check("checkIndex longs", LONGS, LONGS, LONGS, (a, b, c) -> Objects.checkIndex(a, b),
            (a, b, c) -> Objects.checkFromToIndex(a, b, c), (a, b, c) -> Objects.checkFromIndexSize(a, b, c));
        check("multiplyExact longs ints", LONGS, INTS, (a, b) -> Math.multiplyExact(a, b),
            (a, b) -> StrictMath.multiplyExact(a, b));
        check("floorDiv longs ints", LONGS, INTS, (a, b) -> Math.floorDiv(a, b), (a, b) -> StrictMath.floorDiv(a, b));
        check("floorMod longs ints", LONGS, INTS, (a, b) -> Math.floorMod(a, b), (a, b) -> StrictMath.floorMod(a, b));
        check("toIntExact longs", LONGS, a -> Math.toIntExact(a), a -> StrictMath.toIntExact(a));
        check("multiplyFull ints ints", INTS, INTS, (a, b) -> Math.multiplyFull(a, b),
            (a, b) -> StrictMath.multiplyFull(a, b));
        check("multiplyHigh longs longs", LONGS, LONGS, (a, b) -> Math.multiplyHigh(a, b),
            (a, b) -> StrictMath.multiplyHigh(a, b));
        check("nextDown floats", FLOATS, a -> Math.nextDown(a), a -> StrictMath.nextDown(a));
        check("nextDown doubles", DOUBLES, a -> Math.nextDown(a), a -> StrictMath.nextDown(a));
        check("BigDecimal", SMALL, SMALL, (a, b) -> java.math.BigDecimal.valueOf(a * 10, b).stripTrailingZeros());
    }
}
