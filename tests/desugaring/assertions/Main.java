/** Prints the name of each class whose assertion fails, and `handled` for each that goes to the handler. */
public class Main {
    static void attempt(String name, Runnable check) {
        try {
            check.run();
        } catch (AssertionError e) {
            System.out.print(name + " ");
        }
    }

    public static void handle(Throwable error) {
        System.out.print("handled:" + error.getMessage() + " ");
    }

    public static void main(String[] args) throws Exception {
        IdGenerator ids = new IdGenerator();
        ids.next();
        Thread other = new Thread(() -> attempt("IdGenerator", ids::next));
        other.start();
        other.join();
        attempt("A", app.A::check);
        attempt("Nested", app.A.Nested::check);
        attempt("AB", new app.AB() {}::check);
        attempt("C", app.inner.C::check);
        attempt("Kotlin", app.inner.LikeKotlin::check);
    }
}
