package app;

import java.util.Arrays;

/** Prints its arguments, and the value of each system property that one of them names. */
public class Echo {
    public static void main(String[] arguments) {
        System.out.println(Arrays.toString(arguments));
        for (String argument : arguments) {
            if (!argument.isEmpty() && System.getProperty(argument) != null) System.out.println(System.getProperty(argument));
        }
        assert false : "assertions are on";
    }
}

class NoMain { }
