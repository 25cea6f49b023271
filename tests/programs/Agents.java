// flags: -Djdk.attach.allowAttachSelf=true
import com.sun.tools.attach.VirtualMachine;
import java.io.*;
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.jar.*;

/** An agent that is attached to the running program. */
public class Agents {
    static Instrumentation instrumentation;

    /** Replaces a text in one class's file by another of the same length. */
    record Replacer(String name, String from, String to) implements ClassFileTransformer {
        @Override
        public byte[] transform(ClassLoader loader, String given, Class<?> old, ProtectionDomain domain, byte[] bytes) {
            return name.equals(given) ? replace(bytes, from, to) : null;
        }
    }

    public static void agentmain(String options, Instrumentation given) {
        Show.line("agent", options, given.isRedefineClassesSupported(), given.isRetransformClassesSupported());
        instrumentation = given;
    }

    static byte[] replace(byte[] bytes, String from, String to) {
        return new String(bytes, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    static void redefineAs(String model) throws Exception {
        try (InputStream in = Agents.class.getResourceAsStream(model + ".class")) {
            instrumentation.redefineClasses(new ClassDefinition(AgentsA.class, replace(in.readAllBytes(), model, "AgentsA")));
        }
    }

    static void attach() throws Exception {
        Manifest manifest = new Manifest();
        Map.of("Manifest-Version", "1.0", "Agent-Class", "Agents", "Can-Redefine-Classes", "true", "Can-Retransform-Classes", "true")
                .forEach(manifest.getMainAttributes()::putValue);
        Path jar = Path.of("agent.jar").toAbsolutePath();
        new JarOutputStream(Files.newOutputStream(jar), manifest).close();
        VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        Show.line("properties", self.getSystemProperties().getProperty("jdk.attach.allowAttachSelf"));
        self.loadAgent(jar.toString(), "a=b");
        self.detach();
    }

    static int sumOfCalls(AgentsA target) {
        int sum = 0;
        for (int round = 0; round < Show.HOT; round++) sum += target.number();
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        attach();
        instrumentation.addTransformer(new Replacer("AgentsLate", "one", "two"));
        Replacer again = new Replacer("AgentsLate", "two", "six");
        instrumentation.addTransformer(again, true);
        Show.line("loaded", AgentsLate.word());
        instrumentation.removeTransformer(again);
        instrumentation.retransformClasses(AgentsLate.class);
        Show.line("retransformed", AgentsLate.word());

        AgentsA target = new AgentsA();
        Show.line("before", sumOfCalls(target), sumOfCalls(target), AgentsA.class.getDeclaredMethod("number").getAnnotations());
        Show.outcome("running frame", () -> target.around(() -> redefineAs("AgentsB")));
        Show.line("after", sumOfCalls(target), AgentsA.class.getDeclaredMethod("number").getAnnotations().length);
        Show.outcome("next call", () -> target.around(() -> {}));
        Show.message("new field", () -> redefineAs("AgentsC"));
        Show.failure("array", () -> instrumentation.retransformClasses(int[].class));

        instrumentation.addTransformer(new Replacer("java/util/Optional", "Optional.empty", "Optional.EMPTY"), true);
        instrumentation.retransformClasses(Optional.class);
        Show.line("library", Optional.empty(), Arrays.asList(instrumentation.getAllLoadedClasses()).contains(AgentsA.class),
                instrumentation.getObjectSize(new long[10]));
    }
}

class AgentsLate {
    static String word() {
        return "one";
    }
}

class AgentsA {
    private final int base = Integer.parseInt("1");

    int number() {
        return base;
    }

    private static String secret(Object text) {
        return "old " + text;
    }

    String around(Show.Step step) throws Throwable {
        step.run();
        return secret(List.of("frame", base)) + " " + number();
    }
}

class AgentsB {
    private final int base = Math.abs(-1);

    String around(Show.Step step) throws Throwable {
        return secret(Set.of(2.5));
    }

    private static String secret(Object text) {
        return new StringBuilder("new ").append(text).toString();
    }

    @Deprecated
    int number() {
        return base + 1;
    }
}

class AgentsC {
    private final int base = Math.abs(-1);
    int added;
}
