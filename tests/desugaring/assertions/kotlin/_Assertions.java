package kotlin;

/** Stands for the class of this name in Kotlin's library. */
public final class _Assertions {
    public static final boolean ENABLED = new _Assertions().getClass().desiredAssertionStatus();
}
