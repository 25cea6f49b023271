import java.lang.instrument.*;
import java.security.ProtectionDomain;

/** An agent that reports the loading of the main class. */
public class Premain implements ClassFileTransformer {
    public static class Main {
        public static void main(String[] arguments) {
            System.out.println("main");
        }
    }

    public static void premain(String options, Instrumentation instrumentation) {
        System.out.println("premain " + options + " " + instrumentation.isRedefineClassesSupported());
        instrumentation.addTransformer(new Premain());
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (loader != null) System.out.println("loading ".concat(name));
        return null;
    }
}
