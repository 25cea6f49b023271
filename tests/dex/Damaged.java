import dalvik.system.InMemoryDexClassLoader;
import java.lang.reflect.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Supplier;
import java.util.zip.Adler32;

/** Changes random bytes of plugin.dex, mends its checksum, and uses it. Any throwable will do, but the VM must live. */
public class Damaged {
    static final int AFTER_CHECKSUM = 12;
    static final Set<String> outcomes = new ConcurrentSkipListSet<>();

    public static void main(String[] arguments) throws Exception {
        byte[] whole = Files.readAllBytes(Path.of("plugin.dex"));
        System.out.println(use(whole));
        Random random = new Random(Long.parseLong(arguments[0]));
        for (int round = Integer.parseInt(arguments[1]); round > 0; round--) {
            byte[] dex = whole.clone();
            for (int changes = 1 + random.nextInt(2); changes > 0; changes--) {
                int at = AFTER_CHECKSUM + random.nextInt(dex.length - AFTER_CHECKSUM);
                dex[at] = (byte) (random.nextBoolean() ? random.nextInt() : dex[at] + random.nextInt(5) - 2);
            }
            Adler32 checksum = new Adler32();
            checksum.update(dex, AFTER_CHECKSUM, dex.length - AFTER_CHECKSUM);
            ByteBuffer.wrap(dex).order(ByteOrder.LITTLE_ENDIAN).putInt(AFTER_CHECKSUM - 4, (int) checksum.getValue());
            // A changed branch can make an endless loop.
            Thread thread = new Thread(() -> outcomes.add(attempt(dex)));
            thread.setDaemon(true);
            thread.start();
            thread.join(200);
        }
        outcomes.retainAll(Set.of("ran", "ClassFormatError", "ClassNotFoundException", "VerifyError", "InternalError"));
        System.out.println(outcomes);
    }

    static String attempt(byte[] dex) {
        try {
            use(dex);
            return "ran";
        } catch (Throwable e) {
            e.getMessage();
            e.getStackTrace();
            return e.getClass().getSimpleName();
        }
    }

    static Object use(byte[] dex) throws Exception {
        Class<?> sampler = new InMemoryDexClassLoader(ByteBuffer.wrap(dex), null).loadClass("plugin.Sampler");
        Object result = ((Supplier<?>) sampler.getConstructor().newInstance()).get();
        Arrays.toString(sampler.getAnnotations());
        for (Field field : sampler.getDeclaredFields()) {
            field.getAnnotations();
        }
        for (Class<?> member : sampler.getDeclaredClasses()) {
            member.toGenericString();
            for (Method method : member.getDeclaredMethods()) {
                method.toGenericString();
                method.getDefaultValue();
                method.getParameterAnnotations();
            }
        }
        return result;
    }
}
