/** Handlers see the values of the moment of the throw, across inlined calls, finally blocks and locks. */
public class Exceptions {
    static class Light extends RuntimeException {
        final int code;

        Light(int code) {
            super(null, null, true, false);
            this.code = code;
        }
    }

    record Resource(String name, StringBuilder log) implements AutoCloseable {
        public void close() {
            log.append(name);
            throw new IllegalStateException(name);
        }
    }

    static int progress;

    static int leaf(int v) {
        if (v % 7 == 0) throw new Light(v);
        return v;
    }

    static synchronized int locked(int v) {
        try {
            return leaf(v);
        } finally {
            progress++;
        }
    }

    static long stages(int[] array, Object object, int v) {
        int stage = 0;
        double partial = 0.5;
        try {
            stage = 1; partial += array[v % 101];
            stage = 2; progress += 3; partial *= 100 / (v % 103);
            stage = 3; partial -= ((String) object).length();
            stage = 4; partial += new int[v % 107 - 1].length;
            stage = 5; partial += locked(v);
            stage = 6;
        } catch (Light e) {
            partial += e.code;
        } catch (ArithmeticException | ClassCastException e) {
            partial = -partial;
        } catch (RuntimeException e) {
            stage += e.getClass().getName().length();
        }
        return Show.mix(stage + progress, partial);
    }

    @SuppressWarnings("finally")
    static int overriding(int v) {
        for (int i = 0; ; i++) {
            try {
                try {
                    return leaf(v + i) + i++;
                } finally {
                    if (v % 5 == 0 && i < 3) continue;
                    if (v % 11 == 0) throw new Light(i);
                }
            } catch (Light e) {
                if (i > 1) return -e.code;
            }
        }
    }

    static int deep(int depth) {
        return depth == 0 ? leaf(0) : deep(depth - 1) + 1;
    }

    public static void main(String[] arguments) {
        int[] array = new int[100];
        long stages = 0, overriding = 0, unwound = 0;
        for (int i = 0; i < Show.HOT; i++) {
            stages = Show.mix(stages, stages(i % 109 == 0 ? null : array, i % 113 == 0 ? (Object) array : "text", i));
            overriding = Show.mix(overriding, overriding(i));
            try { if (i % 16 == 0) deep(i % 50); } catch (Light e) { unwound += i; }
        }
        Show.line("sums", stages, overriding, unwound);
        Show.line("still locked", Thread.holdsLock(Exceptions.class));
        StringBuilder log = new StringBuilder();
        try (Resource a = new Resource("a", log); Resource b = new Resource("b", log)) {
            throw null;
        } catch (NullPointerException e) {
            Show.line("closed", log, e.getSuppressed());
        }
    }
}
