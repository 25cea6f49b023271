import dalvik.system.*;
import java.io.*;
import java.lang.ref.WeakReference;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.function.Supplier;

/** Runs in a folder with plugin.dex, and plugin.apk that holds the same classes in two files, and a resource. */
public class Loaders {
    static final ClassLoader PARENT = Loaders.class.getClassLoader();

    static Object greet(ClassLoader loader) throws Exception {
        return ((Supplier<?>) loader.loadClass("plugin.Greeter").getConstructor().newInstance()).get();
    }

    static void showMissing(ClassLoader loader, String name) {
        try {
            System.out.println("found " + loader.loadClass(name));
        } catch (ClassNotFoundException e) {
            System.out.println(e.getMessage() + " " + Arrays.toString(e.getSuppressed()));
        }
    }

    public static void main(String[] arguments) throws Exception {
        paths();
        memory();
        files();
        unloading();
        VMRuntime runtime = VMRuntime.getRuntime();
        long limited = Runtime.getRuntime().maxMemory();
        runtime.clearGrowthLimit();
        runtime.updateProcessState(1);
        runtime.updateProcessState(0);
        System.out.println((runtime == VMRuntime.getRuntime()) + " " + (Runtime.getRuntime().maxMemory() > limited));
    }

    static void paths() throws Exception {
        ClassLoader path = new PathClassLoader("plugin.dex", PARENT);
        System.out.println(greet(path) + ", " + greet(path) + " from " + path);
        Class<?> greeter = path.loadClass("plugin.Greeter");
        System.out.println((greeter.getClassLoader() == path) + " " + greeter.getPackage().getName());
        System.out.println(path.getResource("plugin/Greeter.class") + " " + path.isRegisteredAsParallelCapable());
        showMissing(path, "plugin/Greeter");

        Files.createFile(Files.createDirectory(Path.of("libs")).resolve("libfast.so"));
        DexClassLoader archive = new DexClassLoader("absent.dex:libs:plugin.apk", null, "absent:libs", PARENT);
        try (InputStream in = archive.getResourceAsStream("plugin/note.txt")) {
            System.out.println(greet(archive) + " " + new String(in.readAllBytes()));
        }
        System.out.println(Collections.list(archive.getResources("libfast.so")).size());
        System.out.println(archive.findLibrary("fast").endsWith("/libs/libfast.so") + " " + archive.findLibrary("slow"));
        showMissing(archive, "plugin.Absent");

        System.out.println("parent first: " + greet(new PathClassLoader("plugin.apk", null, path)));
        ClassLoader last = new DelegateLastClassLoader("plugin.apk", path);
        System.out.println("parent last: " + greet(last) + " " + (last.loadClass("Loaders") == Loaders.class));

        List<String> asked = new ArrayList<>();
        greet(new BaseDexClassLoader("plugin.dex", null, null, PARENT) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                asked.add(name);
                return super.findClass(name);
            }
        });
        System.out.println(asked);

        try (URLClassLoader urls = new URLClassLoader(new URL[] {new File("plugin.apk").toURI().toURL()})) {
            URL location = urls.loadClass("plugin.Helper").getProtectionDomain().getCodeSource().getLocation();
            System.out.println(greet(urls) + " " + location.getPath().endsWith("/plugin.apk"));
        }
    }

    static void memory() throws Exception {
        byte[] dex = Files.readAllBytes(Path.of("plugin.dex"));
        ByteBuffer direct = ByteBuffer.allocateDirect(dex.length + 7).position(7).put(dex).position(7);
        ClassLoader loader = new InMemoryDexClassLoader(direct, PARENT);
        direct.put(7, new byte[dex.length]);
        System.out.println(greet(loader) + " " + direct.position());

        ByteBuffer[] buffers = {ByteBuffer.allocate(200), ByteBuffer.wrap(dex).asReadOnlyBuffer()};
        loader = new InMemoryDexClassLoader(buffers, null);
        System.out.println(greet(loader));
        showMissing(loader, "Loaders");
        try {
            new InMemoryDexClassLoader((ByteBuffer) null, PARENT);
        } catch (NullPointerException e) {
            System.out.println("no buffer");
        }
    }

    static void files() throws Exception {
        DexFile file = new DexFile(new File("plugin.apk"));
        System.out.println(file.getName() + " " + Collections.list(file.entries()));
        ClassLoader loader = new ClassLoader() {
            @Override
            protected Class<?> findClass(String name) {
                return file.loadClass(name, this);
            }
        };
        System.out.println(greet(loader) + " " + file.loadClass("plugin/Helper", loader) + " " + file.loadClass("Absent", loader));
        file.close();
        System.out.println(greet(loader));
        try {
            file.entries();
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage());
        }
        try {
            DexFile.loadDex("absent.dex", null, 0);
        } catch (IOException e) {
            System.out.println(e.getMessage());
        }
    }

    static WeakReference<ClassLoader> useOnce() throws Exception {
        ClassLoader loader = new PathClassLoader("plugin.dex", PARENT);
        greet(loader);
        return new WeakReference<>(loader);
    }

    static void unloading() throws Exception {
        int collected = 0;
        for (int round = 0; round < 5; round++) {
            WeakReference<ClassLoader> loader = useOnce();
            VMRuntime.getRuntime().requestGC();
            collected += loader.get() == null ? 1 : 0;
        }
        System.out.println("collected " + collected);
    }
}
