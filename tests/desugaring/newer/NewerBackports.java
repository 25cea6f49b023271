import static other.Digest.*;

/** The backports of methods that Java 18 to 25 added. */
public class NewerBackports {
    public static void main(String[] args) {
        check("ceilDiv ints ints", INTS, INTS, (a, b) -> Math.ceilDiv(a, b), (a, b) -> StrictMath.ceilDiv(a, b));
        check("ceilMod ints ints", INTS, INTS, (a, b) -> Math.ceilMod(a, b), (a, b) -> StrictMath.ceilMod(a, b));
        check("divideExact ints ints", INTS, INTS, (a, b) -> Math.divideExact(a, b),
            (a, b) -> StrictMath.divideExact(a, b));
        check("floorDivExact ints ints", INTS, INTS, (a, b) -> Math.floorDivExact(a, b),
            (a, b) -> StrictMath.floorDivExact(a, b));
        check("ceilDivExact ints ints", INTS, INTS, (a, b) -> Math.ceilDivExact(a, b),
            (a, b) -> StrictMath.ceilDivExact(a, b));
        check("unsignedMultiplyExact ints ints", INTS, INTS, (a, b) -> Math.unsignedMultiplyExact(a, b),
            (a, b) -> StrictMath.unsignedMultiplyExact(a, b));
        check("powExact ints ints", INTS, INTS, (a, b) -> Math.powExact(a, b), (a, b) -> StrictMath.powExact(a, b));
        check("unsignedPowExact ints ints", INTS, INTS, (a, b) -> Math.unsignedPowExact(a, b),
            (a, b) -> StrictMath.unsignedPowExact(a, b));
        check("clamp longs ints ints", LONGS, INTS, INTS, (a, b, c) -> Math.clamp((long) a, (int) b, (int) c),
            (a, b, c) -> StrictMath.clamp((long) a, (int) b, (int) c));
        check("ceilDiv longs longs", LONGS, LONGS, (a, b) -> Math.ceilDiv(a, b), (a, b) -> StrictMath.ceilDiv(a, b));
        check("ceilMod longs longs", LONGS, LONGS, (a, b) -> Math.ceilMod(a, b), (a, b) -> StrictMath.ceilMod(a, b));
        check("divideExact longs longs", LONGS, LONGS, (a, b) -> Math.divideExact(a, b),
            (a, b) -> StrictMath.divideExact(a, b));
        check("floorDivExact longs longs", LONGS, LONGS, (a, b) -> Math.floorDivExact(a, b),
            (a, b) -> StrictMath.floorDivExact(a, b));
        check("ceilDivExact longs longs", LONGS, LONGS, (a, b) -> Math.ceilDivExact(a, b),
            (a, b) -> StrictMath.ceilDivExact(a, b));
        check("unsignedMultiplyExact longs longs", LONGS, LONGS, (a, b) -> Math.unsignedMultiplyExact(a, b),
            (a, b) -> StrictMath.unsignedMultiplyExact(a, b));
        check("powExact longs ints", LONGS, INTS, (a, b) -> Math.powExact(a, b), (a, b) -> StrictMath.powExact(a, b));
        check("unsignedPowExact longs ints", LONGS, INTS, (a, b) -> Math.unsignedPowExact(a, b),
            (a, b) -> StrictMath.unsignedPowExact(a, b));
        check("clamp longs longs longs", LONGS, LONGS, LONGS, (a, b, c) -> Math.clamp((long) a, (long) b, (long) c),
            (a, b, c) -> StrictMath.clamp((long) a, (long) b, (long) c));
        check("ceilDiv longs ints", LONGS, INTS, (a, b) -> Math.ceilDiv(a, b), (a, b) -> StrictMath.ceilDiv(a, b));
        check("ceilMod longs ints", LONGS, INTS, (a, b) -> Math.ceilMod(a, b), (a, b) -> StrictMath.ceilMod(a, b));
        check("unsignedMultiplyExact longs ints", LONGS, INTS, (a, b) -> Math.unsignedMultiplyExact(a, b),
            (a, b) -> StrictMath.unsignedMultiplyExact(a, b));
        check("unsignedMultiplyHigh longs longs", LONGS, LONGS, (a, b) -> Math.unsignedMultiplyHigh(a, b),
            (a, b) -> StrictMath.unsignedMultiplyHigh(a, b));
        check("clamp floats floats floats", FLOATS, FLOATS, FLOATS, (a, b, c) -> Math.clamp(a, b, c),
            (a, b, c) -> StrictMath.clamp(a, b, c));
        check("clamp doubles doubles doubles", DOUBLES, DOUBLES, DOUBLES, (a, b, c) -> Math.clamp(a, b, c),
            (a, b, c) -> StrictMath.clamp(a, b, c));
    }
}
