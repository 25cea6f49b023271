import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import sun.misc.Unsafe;

/** Var handles and Unsafe: every width, neighbours in one word, raw addresses, and contention. */
public class Atomics {
    byte first, second;
    short half;
    long wide;
    double real;
    Object reference;
    static int shared;

    static final VarHandle FIRST = field("first"), SECOND = field("second"), HALF = field("half"), WIDE = field("wide");
    static final VarHandle REAL = field("real"), REFERENCE = field("reference"), SHARED = field("shared");
    static final VarHandle ELEMENTS = MethodHandles.arrayElementVarHandle(String[].class);
    static final VarHandle BIG_INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

    static VarHandle field(String name) {
        try {
            return MethodHandles.lookup().unreflectVarHandle(Atomics.class.getDeclaredField(name));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    void contend(VarHandle own) {
        for (int i = 0; i < Show.HOT / 2; i++) {
            own.getAndAdd(this, (byte) 1);
            HALF.getAndAdd(this, (short) -3);
            WIDE.getAndAdd(this, 1L << 31);
            REAL.getAndAdd(this, 0.5);
            SHARED.getAndBitwiseXor(i);
            Object seen;
            do seen = REFERENCE.getAcquire(this); while (!REFERENCE.weakCompareAndSet(this, seen, (Object) ((int) seen + 1)));
        }
    }

    public static void main(String[] arguments) throws Exception {
        Atomics cell = new Atomics();
        cell.reference = 0;
        Thread[] threads = new Thread[3];
        for (int i = 0; i < threads.length; i++) {
            VarHandle own = i == 0 ? FIRST : SECOND;
            (threads[i] = new Thread(() -> cell.contend(own))).start();
        }
        for (Thread thread : threads) thread.join();
        Show.line("contended", cell.first, cell.second, cell.half, cell.wide, cell.real, cell.reference, shared);
        Show.line("exchange", FIRST.compareAndExchange(cell, (byte) 0, (byte) 1), FIRST.getAndSet(cell, (byte) -1), FIRST.compareAndSet(cell, (byte) -1, (byte) 2));
        String[] names = {"a"};
        Show.line("elements", ELEMENTS.compareAndSet(names, 0, new String("a"), "b"), ELEMENTS.getAndSet(names, 0, "c"), names);
        Show.failure("out of range", () -> ELEMENTS.setVolatile(names, 1, "d"));
        Show.failure("wrong type", () -> WIDE.set(cell, "text"));

        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        long offset = unsafe.objectFieldOffset(Atomics.class.getDeclaredField("wide")), memory = unsafe.allocateMemory(16), sum = 0;
        byte[] bytes = new byte[16];
        ByteBuffer direct = ByteBuffer.allocateDirect(16);
        for (int i = 0; i < Show.HOT; i++) {
            cell.wide = i;
            unsafe.putLong(cell, offset, unsafe.getLong(cell, offset) * 3);
            bytes[2] = 1;
            BIG_INTS.set(bytes, i % 3, -i);
            unsafe.copyMemory(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET, null, memory, 16);
            unsafe.putByte(memory + 1, (byte) i);
            direct.putDouble(i % 8, i);
            sum = Show.mix(sum, cell.wide + bytes[2] + unsafe.getLong(null, memory) + unsafe.getChar(memory + 2) + direct.getShort(7));
        }
        unsafe.freeMemory(memory);
        Field counter = Atomics.class.getDeclaredField("shared");
        unsafe.putIntVolatile(unsafe.staticFieldBase(counter), unsafe.staticFieldOffset(counter), 77);
        Show.line("unsafe", sum, shared, ((Atomics) unsafe.allocateInstance(Atomics.class)).reference);
    }
}
