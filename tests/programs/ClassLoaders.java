import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;

/** Name spaces, loader constraints, remembered failures, parallel loading and unloading. */
public class ClassLoaders {
    static final int STATIC = Assembler.PUBLIC | Assembler.STATIC;

    /** Defines its own classes in preference to its parent's. */
    static class Child extends ClassLoader {
        static { registerAsParallelCapable(); }

        final Map<String, Assembler> own = new ConcurrentHashMap<>();
        final Queue<String> asked = new ConcurrentLinkedQueue<>();

        Child(ClassLoader parent, Map<String, Assembler> classes) {
            super("child", parent);
            own.putAll(classes);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("java.")) asked.add(name);
            if (!own.containsKey(name)) return super.loadClass(name, resolve);
            synchronized (getClassLoadingLock(name)) {
                if (findLoadedClass(name) != null) return findLoadedClass(name);
                byte[] bytes = own.get(name).bytes();
                return defineClass(name, bytes, 0, bytes.length);
            }
        }
    }

    static Assembler caller(String code) {
        return new Assembler("Caller").method(STATIC, "run", "()Ljava/lang/Object;", code + " areturn");
    }

    static Method run(ClassLoader loader) throws Exception {
        return loader.loadClass("Caller").getMethod("run");
    }

    static WeakReference<ClassLoader> usedAndDropped() throws Exception {
        Assembler.Loader loader = new Assembler.Loader(new Assembler("Task", "java/lang/Object", "java/lang/Runnable")
            .constructor().field(STATIC, "self", "LTask;").method(Assembler.PUBLIC, "run", "()V", "aload_0 putstatic Task.self:LTask; return"));
        Runnable task = (Runnable) loader.loadClass("Task").getConstructor().newInstance();
        for (int i = 0; i < Show.HOT; i++) task.run();
        return new WeakReference<>(loader);
    }

    public static void main(String[] arguments) throws Exception {
        ClassLoader parent = new Assembler.Loader(new Assembler("Value").constructor(), new Assembler("Maker")
            .method(STATIC, "make", "()LValue;", "new Value dup invokespecial Value.<init>:()V areturn")
            .method(Assembler.STATIC, "local", "()Ljava/lang/Object;", "aconst_null areturn"));
        Child twin = new Child(parent, Map.of("Value", new Assembler("Value"), "Caller", caller("invokestatic Maker.make:()LValue;")));
        Class<?> first = parent.loadClass("Value"), second = twin.loadClass("Value");
        Show.line("same name", first == second, second.isInstance(first.getConstructor().newInstance()));
        Show.line("array", Class.forName("[[LValue;", false, twin).getClassLoader().getName(), int[].class.getClassLoader());
        Show.outcome("constraint broken by a call", () -> run(twin).invoke(null));

        Child later = new Child(parent, Map.of("Value", new Assembler("Value"), "Caller", caller("invokestatic Maker.make:()LValue;")));
        Show.line("constraint recorded", run(later).invoke(null).getClass() == first);
        Show.failure("constraint broken by a definition", () -> later.loadClass("Value"));
        Child apart = new Child(parent, Map.of("Caller", caller("invokestatic Maker.local:()Ljava/lang/Object;")));
        Show.outcome("same package name, other loader", () -> run(apart).invoke(null));

        Child growing = new Child(null, Map.of("Caller", caller("iconst_0 anewarray Late")));
        Show.outcome("absent", () -> run(growing).invoke(null));
        growing.own.put("Late", new Assembler("Late"));
        Show.failure("still absent", () -> run(growing).invoke(null));
        Show.line("times asked", Collections.frequency(growing.asked, "Late"), Class.forName("Late", true, growing));

        Map<String, Assembler> chain = new HashMap<>();
        for (int i = 0; i < 30; i++) chain.put("C" + i, new Assembler("C" + i, i == 0 ? "java/lang/Object" : "C" + (i - 1)));
        Child shared = new Child(null, chain);
        ExecutorService pool = Executors.newFixedThreadPool(4);
        Set<Class<?>> loaded = new HashSet<>();
        List<Callable<Class<?>>> tasks = new ArrayList<>();
        for (int i = 0; i < 120; i++) {
            String name = "C" + (29 - i * 7 % 30);
            tasks.add(() -> Class.forName(name, true, shared));
        }
        for (Future<Class<?>> result : pool.invokeAll(tasks)) loaded.add(result.get());
        pool.shutdown();
        Show.line("loaded in parallel", loaded.size());
        Show.line("built in", String.class.getClassLoader(), java.sql.Date.class.getClassLoader().getName(), Child.class.getClassLoader().getName());

        WeakReference<ClassLoader> dropped = usedAndDropped();
        // A method that waits for the optimizer keeps its loader alive until its turn.
        for (int i = 0; i < 200 && dropped.get() != null; i++) {
            System.gc();
            Thread.sleep(i);
        }
        Show.line("unloaded", dropped.get() == null);
    }
}
