import java.util.List;

public class Greeter {
    record Greeting(String to) {}

    public static void main(String[] arguments) {
        List.of("Rust", "Android").forEach(name -> System.out.println(new Greeting(name)));
    }
}
