import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

public class Text {
    static final String[] WORDS = Inputs.words(20_000);
    static final int[] NUMBERS = Inputs.ints(20_000, 1_000_000);
    static final String TABLE = table();
    static final Pattern FIELD = Pattern.compile("(\\d+),(ka|lo)[a-z]*,\\d*7$", Pattern.MULTILINE);

    static String table() {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < WORDS.length; i++) text.append(i).append(',').append(WORDS[i]).append(',').append(NUMBERS[i]).append('\n');
        return text.toString();
    }

    public static long building() {
        return table().hashCode();
    }

    public static long concatenation() {
        long sum = 0;
        for (int i = 0; i < WORDS.length; i++) sum += ("user/" + WORDS[i] + "?id=" + NUMBERS[i] + '&' + (i % 2 == 0)).hashCode();
        return sum;
    }

    public static long splitAndParse() {
        long sum = 0;
        for (String line : TABLE.split("\n")) {
            String[] fields = line.split(",");
            if (!fields[1].trim().toUpperCase(Locale.ROOT).startsWith("KA")) sum += Integer.parseInt(fields[2]);
        }
        return sum;
    }

    public static long tokenizer() {
        long sum = 0;
        for (int i = 0; i < TABLE.length(); ) {
            int start = i;
            if (Character.isLetter(TABLE.charAt(i++))) {
                while (Character.isLetter(TABLE.charAt(i))) i++;
                sum += switch (TABLE.substring(start, i)) { case "lo" -> 1; case "mi" -> 2; case "ren" -> 3; default -> i - start; };
            }
        }
        return sum;
    }

    public static long regularExpression() {
        long sum = 0;
        for (Matcher matcher = FIELD.matcher(TABLE).region(0, 80_000); matcher.find(); ) sum += matcher.group(1).length();
        return sum;
    }

    public static long searchAndEncode() {
        long sum = 0;
        for (int i = 0; i < 2000; i++) {
            String page = TABLE.substring(i * 100, i * 100 + 1000);
            byte[] bytes = page.getBytes(StandardCharsets.UTF_8);
            sum += page.indexOf(WORDS[i]) + page.indexOf('w') + (new String(bytes, StandardCharsets.UTF_8).equals(page) ? 1 : 0);
        }
        return sum;
    }

    public static long formatting() {
        long sum = 0;
        for (int i = 0; i < 2000; i++) sum += String.format(Locale.ROOT, "%-12s %8d %04x", WORDS[i], NUMBERS[i], i).hashCode();
        return sum;
    }
}
