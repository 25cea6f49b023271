import java.io.*;
import java.lang.ref.WeakReference;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.function.IntSupplier;
import java.util.zip.*;

/** Runs the plug-in through the loaders that its arguments name. */
public class Host {
    /** Reads a jar inside the host's own, and tells what it is asked for. */
    static class Nested extends ClassLoader {
        final Map<String, byte[]> files = new HashMap<>();

        Nested() throws IOException {
            try (ZipInputStream zip = new ZipInputStream(Host.class.getResourceAsStream("lib/plugin.jar"))) {
                for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) files.put(entry.getName(), zip.readAllBytes());
            }
        }

        protected Class<?> findClass(String name) {
            System.out.println("asked for " + name);
            return define(files.get(name.replace('.', '/') + ".class"));
        }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static void run(ClassLoader loader) throws Exception {
        System.out.println(((IntSupplier) loader.loadClass("plugin.Plugin").getConstructor().newInstance()).getAsInt());
    }

    static ClassLoader plain() throws IOException {
        return new URLClassLoader(new URL[] {new File("plugin.jar").toURI().toURL()});
    }

    static void generate() throws Exception {
        Nested loader = new Nested();
        String part = new String(loader.files.get("plugin/Part.class"), StandardCharsets.ISO_8859_1);
        Class<?> made = loader.define(part.replace("weight", System.getenv("SEEN")).getBytes(StandardCharsets.ISO_8859_1));
        var method = made.getDeclaredMethod(System.getenv("SEEN"));
        var constructor = made.getDeclaredConstructor();
        method.setAccessible(true);
        constructor.setAccessible(true);
        System.out.println(method.invoke(constructor.newInstance()));
        KEPT.add(loader);
    }

    static WeakReference<ClassLoader> runAndDrop() throws Exception {
        ClassLoader loader = plain();
        run(loader);
        return new WeakReference<>(loader);
    }

    static final List<ClassLoader> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (String how : args) {
            if (how.equals("generated")) {
                generate();
            } else if (how.equals("dropped")) {
                WeakReference<ClassLoader> dropped = runAndDrop();
                for (int i = 0; i < 100 && dropped.get() != null; i++) System.gc();
                System.out.println("unloaded: " + (dropped.get() == null));
            } else {
                KEPT.add(how.equals("nested") ? new Nested() : plain());
                run(KEPT.get(KEPT.size() - 1));
            }
        }
    }
}
