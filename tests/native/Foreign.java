import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;

/** The foreign function API of JDK 22 and later. The argument is the library. */
public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.ofShared();
    static final StructLayout PAIR = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_DOUBLE);
    static SymbolLookup symbols;
    static Thread visitor;

    static MethodHandle down(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(symbols.find(name).orElseThrow(), type, options);
    }

    static MemorySegment up(String name, FunctionDescriptor type) throws ReflectiveOperationException {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(Foreign.class, name, type.toMethodType()), type, ARENA);
    }

    static int compare(MemorySegment first, MemorySegment second) {
        System.gc();
        return Integer.compare(first.get(JAVA_INT, 0), second.get(JAVA_INT, 0));
    }

    static double many(byte b, long j1, long j2, long j3, long j4, long j5, int i, float f, double d1, double d2,
            double d3, double d4, double d5, double d6, double d7, float g, short s) {
        System.out.println("many: " + List.of(b, j1, j2, j3, j4, j5, i, f, d1, d2, d3, d4, d5, d6, d7, g, s));
        return f + g;
    }

    static MemorySegment flip(MemorySegment pair) {
        return ARENA.allocateFrom(JAVA_DOUBLE, pair.get(JAVA_DOUBLE, 8), pair.get(JAVA_DOUBLE, 0));
    }

    static MemorySegment visit(MemorySegment nothing) {
        visitor = Thread.currentThread();
        return nothing;
    }

    static void downcalls() throws Throwable {
        MemorySegment text = ARENA.allocate(100);
        var format = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_INT, JAVA_INT);
        down("snprintf", format, Linker.Option.firstVariadicArg(3))
                .invoke(text, 100L, ARENA.allocateFrom("%d %g %ld %d %d"), -1, 2.5, 1L << 40, 4, 5);
        System.out.println("variadic: " + text.getString(0));

        MemorySegment state = ARENA.allocate(Linker.Option.captureStateLayout());
        Object closed = down("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno")).invoke(state, -1);
        System.out.println("errno: " + closed + " " + state.get(JAVA_INT, 0));

        MethodHandle strlen = down("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Linker.Option.critical(true));
        long total = 0;
        for (int round = 0; round < 20_000; round++) {
            total += (long) strlen.invokeExact(MemorySegment.ofArray(new byte[] {1, 2, 3, 0}).asSlice(1));
        }
        System.out.println("heap: " + total + " " + strlen.invoke(text));

        StructLayout mixed = MemoryLayout.structLayout(JAVA_LONG, JAVA_DOUBLE);
        MemorySegment value = ARENA.allocateFrom(JAVA_LONG, 3, Double.doubleToLongBits(4));
        var swapped = (MemorySegment) down("swap_mixed", FunctionDescriptor.of(mixed, mixed)).invoke(ARENA, value);
        StructLayout large = MemoryLayout.structLayout(MemoryLayout.sequenceLayout(4, JAVA_LONG));
        var reversed = (MemorySegment) down("reverse_large", FunctionDescriptor.of(large, large)).invoke(ARENA, ARENA.allocateFrom(JAVA_LONG, 1, 2, 3, 4));
        System.out.println("structs: " + swapped.get(JAVA_LONG, 0) + " " + swapped.get(JAVA_DOUBLE, 8) + " " + Arrays.toString(reversed.toArray(JAVA_LONG)));
    }

    static void upcalls() throws Throwable {
        MemorySegment numbers = ARENA.allocateFrom(JAVA_INT, 3, -1, 2, 0);
        AddressLayout element = ADDRESS.withTargetLayout(JAVA_INT);
        down("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                .invoke(numbers, 4L, 4L, up("compare", FunctionDescriptor.of(JAVA_INT, element, element)));
        System.out.println("sorted: " + Arrays.toString(numbers.toArray(JAVA_INT)));

        var many = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_FLOAT,
                JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_FLOAT, JAVA_SHORT);
        var caller = FunctionDescriptor.of(JAVA_DOUBLE, ADDRESS);
        System.out.println("results: " + down("call_many", caller).invoke(up("many", many)) + " "
                + down("call_pair", caller).invoke(up("flip", FunctionDescriptor.of(PAIR, PAIR))));

        down("call_on_new_thread", FunctionDescriptor.ofVoid(ADDRESS)).invoke(up("visit", FunctionDescriptor.of(ADDRESS, ADDRESS)));
        System.out.println("visitor: " + visitor.isDaemon() + " " + visitor.isAlive());
    }

    public static void main(String[] arguments) throws Throwable {
        symbols = SymbolLookup.libraryLookup(arguments[0], Arena.global()).or(LINKER.defaultLookup());
        downcalls();
        upcalls();
        ARENA.close();
    }
}
