// exit: 7
/** Starting, naming and ending threads, and the order of events when the VM shuts down. */
public class ThreadLifecycle {
    static final InheritableThreadLocal<String> INHERITED = new InheritableThreadLocal<>();
    static volatile boolean stop;
    static long spins;

    public static void main(String[] arguments) throws Exception {
        Thread main = Thread.currentThread();
        Show.line("main", main.getName(), main.getPriority(), main.getThreadGroup().getParent().getName(), main.getState(), main.isDaemon());
        INHERITED.set("from main");
        Thread failing = new Thread(() -> { throw new IllegalStateException(INHERITED.get()); }, "failing");
        failing.setUncaughtExceptionHandler((thread, e) -> Show.line("uncaught", thread.getName(), thread.isAlive(), e));
        Show.line("new", failing.getState(), failing.isAlive());
        failing.start();
        failing.join();
        Show.line("ended", failing.getState(), failing.isAlive(), failing.getStackTrace().length);
        Show.failure("restart", failing::start);

        int[] count = {0};
        for (int i = 0; i < 200; i++) {
            Thread brief = new Thread(() -> count[0]++);
            brief.start();
            brief.join();
        }
        Show.line("brief threads", count);

        Thread spinner = new Thread(ThreadLifecycle::spin);
        spinner.start();
        StackTraceElement[] trace;
        do trace = spinner.getStackTrace(); while (trace.length == 0 || !trace[0].getMethodName().equals("spin"));
        Thread.sleep(30);
        System.gc();
        Show.line("stopped in a loop", trace[0].getClassName(), Thread.getAllStackTraces().containsKey(spinner));
        stop = true;

        Thread daemon = new Thread(() -> { while (true) java.util.concurrent.locks.LockSupport.park(); });
        daemon.setDaemon(true);
        daemon.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            Show.line("hook", daemon.isAlive());
            Runtime.getRuntime().halt(7);
        }));
        new Thread(() -> Show.failure("outlived main", main::join)).start();
    }

    static void spin() {
        while (!stop) spins++;
    }
}
