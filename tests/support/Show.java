import java.util.Arrays;

/** Prints results. It uses no lambda or string concatenation, so that a program links only what it tests. */
final class Show {
    /** Enough calls for a method to reach the optimizing tier. */
    static final int HOT = 20_000;

    interface Action {
        Object run() throws Throwable;
    }

    interface Step {
        void run() throws Throwable;
    }

    static void line(String label, Object... values) {
        StringBuilder text = new StringBuilder(label).append(':');
        for (Object value : values) {
            String wrapped = Arrays.deepToString(new Object[] {value});
            text.append(' ').append(wrapped, 1, wrapped.length() - 1);
        }
        System.out.println(text);
    }

    /** Prints the action's result, or the classes of what it throws and of the causes. */
    static void outcome(String label, Action action) {
        try {
            line(label, action.run());
        } catch (Throwable thrown) {
            StringBuilder chain = new StringBuilder(thrown.getClass().getSimpleName());
            for (Throwable cause = thrown.getCause(); cause != null; cause = cause.getCause()) {
                chain.append(" < ").append(cause.getClass().getSimpleName());
            }
            line(label, chain);
        }
    }

    /** Prints the class of what the step throws. */
    static void failure(String label, Step step) {
        try {
            step.run();
            line(label, "no failure");
        } catch (Throwable thrown) {
            line(label, thrown.getClass().getSimpleName());
        }
    }

    /** Prints the class and the message of what the step throws. */
    static void message(String label, Step step) {
        try {
            step.run();
            line(label, "no failure");
        } catch (Throwable thrown) {
            line(label, thrown);
        }
    }

    static long mix(long hash, long value) {
        return Long.rotateLeft(hash, 7) * 0x9E3779B97F4A7C15L + value;
    }

    static long mix(long hash, double value) {
        return mix(hash, Double.doubleToLongBits(value));
    }

    static long mix(long hash, boolean value) {
        return mix(hash, value ? 1 : 0);
    }
}
