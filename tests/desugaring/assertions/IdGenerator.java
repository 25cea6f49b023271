class IdGenerator {
    private int id = 0;

    int next() {
        assert Thread.currentThread() == Looper.getMainLooper().getThread();
        return id++;
    }
}

class Looper {
    private static final Looper MAIN = new Looper();
    private final Thread thread = Thread.currentThread();

    static Looper getMainLooper() { return MAIN; }
    Thread getThread() { return thread; }
}
