package app.inner;

/** The code that kotlinc makes of `assert(condition()) { "kotlin" }`. */
public class LikeKotlin {
    static boolean condition() {
        System.out.print("evaluated ");
        return false;
    }

    public static void check() {
        boolean value = condition();
        if (kotlin._Assertions.ENABLED && !value) throw new AssertionError("kotlin");
    }
}
