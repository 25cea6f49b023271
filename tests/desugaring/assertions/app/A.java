package app;

import java.util.function.*;

public class A {
    private static boolean secret;

    public static void check() {
        assert ((Supplier<BooleanSupplier>) () -> () -> secret).get().getAsBoolean() : "a" + secret;
    }

    public static class Nested {
        public static void check() {
            assert secret : "nested";
        }
    }
}
