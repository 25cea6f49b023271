import java.util.concurrent.CountDownLatch;

/** What triggers initialization, in which order, and what follows a failure or a race. */
public class ClassInitialization {
    static int note(String name) {
        Show.line("initializing", name);
        return name.length();
    }

    interface Plain { int PLAIN = note("Plain"); }
    interface WithDefault { int DEFAULT = note("WithDefault"); default void method() { } }
    static class Parent { static int inherited = note("Parent"); }
    static class Child extends Parent implements Plain, WithDefault { static final int CONSTANT = 5; static { note("Child"); } }
    static class Ping { static int value = Pong.value + 1; }
    static class Pong { static int value = Ping.value + 10; }
    static class Failing { static int value = 1 / Integer.parseInt("0"); }
    static class FailingChild extends Failing { }
    static class Fatal { static { if (true) throw new AssertionError(); } }
    static class Late { static int value = note("Late"); }

    /** Its method gets hot, and is compiled, while the class is still being initialized. */
    static class Slow {
        static final CountDownLatch STARTED = started;
        static int value;
        static final int LAST;

        static {
            STARTED.countDown();
            for (int i = 0; i < 3 * Show.HOT; i++) value += read() % 2 + 1;
            LAST = 1_000_000;
        }

        static int read() { return value + last(); }
        static int last() { return Slow.LAST; }
    }

    static final CountDownLatch started = new CountDownLatch(1);

    static int sometimes(boolean touch) { return touch ? Late.value : 1; }

    public static void main(String[] arguments) throws Exception {
        Object child = new Child[1];
        Show.line("untouched", Child.CONSTANT, Child.class.getSimpleName(), child instanceof Child);
        Class.forName("ClassInitialization$Child", false, Child.class.getClassLoader());
        Show.line("inherited", Child.inherited);
        new Child();
        Show.line("interface field", Child.PLAIN);
        Show.line("cycle", Ping.value, Pong.value);
        Show.outcome("first", () -> Failing.value);
        Show.failure("second", () -> Failing.value++);
        Show.failure("subclass", () -> new FailingChild());
        Show.outcome("error", () -> new Fatal());
        int sum = 0;
        for (int i = 0; i <= Show.HOT; i++) sum += sometimes(i == Show.HOT);
        Show.line("from compiled code", sum);
        new Thread(() -> Slow.read()).start();
        started.await();
        Show.line("after waiting", Slow.read());
    }
}
