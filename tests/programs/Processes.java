// exit: 143
import java.io.OutputStream;

/** Child processes, and the shutdown that a signal starts. */
public class Processes {
    public static void main(String[] arguments) throws Exception {
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", "read line; echo \"$line $EXTRA\"; exit 3");
        builder.environment().put("EXTRA", "and environment");
        Process child = builder.start();
        try (OutputStream input = child.getOutputStream()) { input.write("pipe\n".getBytes()); }
        Show.line("child", new String(child.getInputStream().readAllBytes()).trim(), child.waitFor());
        Process reader = new ProcessBuilder("cat").start();
        Show.line("parent", reader.toHandle().parent().get().equals(ProcessHandle.current()));
        reader.toHandle().destroy();
        Show.line("destroyed", reader.onExit().get().exitValue());
        Show.failure("absent", () -> new ProcessBuilder("./absent").start());

        Runtime.getRuntime().addShutdownHook(new Thread(() -> Show.line("hook", "ran")));
        new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
        Thread.sleep(Long.MAX_VALUE);
    }
}
