// exit: 143
import java.util.concurrent.Semaphore;
import sun.misc.Signal;
import sun.misc.SignalHandler;

/** Handling signals in Java, and the shutdown that SIGTERM starts. */
public class Signals {
    public static void main(String[] arguments) throws Exception {
        Semaphore handled = new Semaphore(0);
        Signal resize = new Signal("WINCH");
        SignalHandler handler = signal -> handled.release();
        Show.line("first", resize.getNumber(), Signal.handle(resize, handler) == SignalHandler.SIG_DFL);
        for (int count = 0; count < 3; count++) Signal.raise(resize);
        handled.acquire(3);
        Show.line("second", Signal.handle(resize, SignalHandler.SIG_IGN) == handler);
        Show.message("unknown", () -> new Signal("NOPE"));
        Show.message("reserved", () -> Signal.handle(new Signal("SEGV"), handler));

        Runtime.getRuntime().addShutdownHook(new Thread(() -> Show.line("hook", "ran")));
        Signal.raise(new Signal("TERM"));
        handled.acquire();
    }
}
