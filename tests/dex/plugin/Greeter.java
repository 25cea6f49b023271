package plugin;

import java.util.function.Supplier;

public class Greeter implements Supplier<String> {
    private static int calls;

    @Override
    public String get() {
        return new Helper().word() + " " + ++calls;
    }
}
