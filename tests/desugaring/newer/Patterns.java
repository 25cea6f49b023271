import java.util.*;

public class Patterns {
    sealed interface Shape permits Circle, Box, Unit {}
    record Circle(double radius) implements Shape {}
    record Box(Shape content, int count) implements Shape {}
    enum Unit implements Shape { POINT, LINE { @Override public String toString() { return "a line"; } } }
    record Faulty(int value) {
        @Override public int value() { throw new IllegalStateException("accessor"); }
    }

    static String shape(Shape shape) {
        return switch (shape) {
            case Circle(double r) when r > 1 -> "large circle";
            case Circle c -> "circle " + c.radius();
            case Box(Box(var inner, _), int n) -> n + " boxes of boxed " + shape(inner);
            case Box(Shape inner, int n) when n == 0 -> "no " + shape(inner);
            case Box _ -> "box";
            case Unit.POINT -> "point";
            case Unit.LINE -> "line";
        };
    }

    static String any(Object value) {
        return switch (value) {
            case null -> "null";
            case String s when s.isEmpty() -> "empty";
            case CharSequence s -> "text " + s;
            case int[] array -> "ints " + array.length;
            case Integer _, Long _ -> "whole";
            case Record r -> "record " + r;
            default -> "other";
        };
    }

    static String constants(String text, Integer number, Character letter, Unit unit) {
        return switch (text) { case "a", "b" -> "ab"; case String s when s.length() > 1 -> "long"; case null, default -> "else"; }
            + switch (number) { case 1, -70000 -> " listed"; case Integer i when i > 0 -> " positive"; case Integer _ -> " rest"; }
            + switch (letter) { case 'x' -> " x"; case Character c -> " " + c; }
            + switch (unit) { case POINT -> " point"; case Unit u when text == null -> " unnamed " + u; case Unit u -> " " + u; };
    }

    public static void main(String[] args) {
        Shape small = new Circle(0.5);
        for (Shape shape : List.of(new Circle(2), small, new Box(new Box(small, 1), 3), new Box(Unit.LINE, 0), new Box(null, 1), Unit.POINT)) {
            System.out.println(shape(shape));
        }
        for (Object value : new Object[] {null, "", "s", new StringBuilder("b"), new int[2], 1, 2L, small, 1.5}) System.out.println(any(value));
        System.out.println(constants("a", 1, 'x', Unit.POINT));
        System.out.println(constants("long", -70000, 'y', Unit.LINE));
        System.out.println(constants(null, 5, 'z', Unit.LINE));
        System.out.println(constants("c", -5, 'x', Unit.LINE));
        try {
            shape(null);
        } catch (NullPointerException expected) {
            System.out.println("no case for null");
        }
        try {
            System.out.println((Object) new Faulty(1) instanceof Faulty(int value) ? value : 0);
        } catch (MatchException e) {
            System.out.println(e.getClass().getSimpleName() + " " + e.getCause().getMessage());
        }
        Shape asInterface = small;
        System.out.println(asInterface.toString() + asInterface.equals(small) + asInterface.getClass().getSimpleName());
    }
}
