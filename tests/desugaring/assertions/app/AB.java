package app;

public interface AB {
    default void check() {
        assert false : "ab";
    }
}
