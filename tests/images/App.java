package app;

import java.io.*;
import java.util.*;
import java.util.function.*;

/** Hot enough to be compiled, and prints what an image must not change or remember. */
public class App {
    public interface Shape { int area(); }

    public static class Square implements Shape {
        public int area() { return Rules.side() * Rules.side(); }
    }

    static class Late extends Square {
        public int area() { return -1; }
    }

    static class Lazy {
        static final String SEEN = System.getProperty("seen");
        static { System.out.println("initialized"); }
    }

    static int total(Shape shape, IntUnaryOperator step) {
        int sum = 0;
        for (int i = 0; i < 100; i++) sum += step.applyAsInt(shape.area());
        return sum;
    }

    public static void main(String[] args) throws Exception {
        int sum = 0, offset = args.length;
        for (int i = 0; i < 500; i++) sum += total(new Square(), area -> area + offset);
        System.out.println("sum " + sum + ", " + Arrays.toString(args));
        if (List.of(args).contains("late")) System.out.println(total(new Late(), area -> area));
        System.out.println(Lazy.SEEN + " " + System.getenv("SEEN") + " " + App.class.desiredAssertionStatus());
        File source = new File(App.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        System.out.println(source.getName() + " " + Late.class.getPackage().getImplementationVersion() + " "
                + (Late.class.getClassLoader() == ClassLoader.getSystemClassLoader()) + " " + java.sql.Date.class.getModule());
        if (List.of(args).contains("fail")) System.exit(7);
    }
}
