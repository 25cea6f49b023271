package app.inner;

public class C {
    static int rounds = Integer.parseInt("2");

    public static void check() {
        int round = 0;
        while (round++ < rounds) {
            assert switch (round) {
                case 0 -> throw new AssertionError("not an assertion");
                case 1 -> {
                    assert round > 1 : "inner";
                    yield true;
                }
                default -> round < 0 || rounds < 0;
            } : round;
        }
    }
}
