import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.util.function.IntSupplier;

/** Nestmates share private members; hidden classes have no name to be found by, and may join a nest. */
public class HiddenClasses {
    private static int secret = 42;

    interface Counter {
        private int twice() { return 2 * next(); }
        int next();
    }

    static class Inner {
        private int value = 5;

        private Inner() { }
        private int plus(int other) { return value + other + secret; }
    }

    static byte[] spy(String name) {
        return new Assembler(name, "java/lang/Object", "java/util/function/IntSupplier").version(55).constructor()
            .field(Assembler.STATIC, "own", "I")
            .method(Assembler.STATIC, "<clinit>", "()V", "iconst_3 putstatic " + name + ".own:I return")
            .method(Assembler.PUBLIC, "getAsInt", "()I", "getstatic HiddenClasses.secret:I getstatic " + name + ".own:I iadd ireturn")
            .bytes();
    }

    static long hot(Class<?> type) throws Exception {
        IntSupplier supplier = (IntSupplier) type.getConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < Show.HOT; i++) sum += supplier.getAsInt();
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        Counter counter = () -> 4;
        Show.line("nest", new Inner().plus(counter.twice()), Inner.class.getNestHost(), HiddenClasses.class.getNestMembers());
        Show.line("lambda", counter.getClass().isHidden(), counter.getClass().isNestmateOf(Inner.class));
        Lookup lookup = MethodHandles.lookup();
        Class<?> mate = lookup.defineHiddenClass(spy("Spy"), true, ClassOption.NESTMATE).lookupClass();
        Class<?> stranger = lookup.defineHiddenClass(spy("Spy"), false).lookupClass();
        Show.line("hidden", mate.getName().startsWith("Spy/"), mate.getCanonicalName(), mate.getName().equals(stranger.getName()));
        Show.line("hosts", mate.getNestHost(), stranger.getNestHost() == stranger, mate.arrayType().getName().startsWith("[LSpy/"));
        Show.outcome("mate", () -> hot(mate));
        Show.outcome("stranger", () -> hot(stranger));
        Show.failure("by its own name", () -> Class.forName(mate.getName()));
        Show.failure("by the file's name", () -> Class.forName("Spy"));
        Lookup withData = lookup.defineHiddenClassWithClassData(spy("Spy"), "data", true);
        Show.line("class data", MethodHandles.classData(withData, "_", String.class));
        Show.outcome("ordinary", () -> lookup.defineClass(spy("Plain")) == Class.forName("Plain"));
        Show.failure("other package", () -> lookup.defineHiddenClass(spy("p/Spy"), true));
        // In a descriptor, the file's name means another class.
        Assembler passesItself = new Assembler("Twin").version(55).method(0, "self", "()LTwin;", "aload_0 areturn");
        Show.failure("as its namesake", () -> lookup.defineHiddenClass(passesItself.bytes(), true));
        byte[] onlyAHeader = {(byte) 0xca, (byte) 0xfe, (byte) 0xba, (byte) 0xbe, 0, 0, 0, 99};
        Show.failure("too new to parse", () -> new ClassLoader() {{ defineClass("New", onlyAHeader, 0, 8); }});
        java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, values) -> null);
        Show.line("packages", java.util.Arrays.asList(Package.getPackages()).contains(null));
    }
}
