import java.nio.charset.StandardCharsets;

/** The string operations that have intrinsics, at every length and in both encodings; literals; concatenation. */
public class Strings {
    static final String ODD = "\0\u007f\u0080\u07ff\u0800\uffff\ud83d\ude00\ud800x\udc00";

    static long operations(String a, String b, int i) {
        long h = Show.mix(Show.mix(a.hashCode(), a.equals(b)), a.compareTo(b));
        h = Show.mix(Show.mix(Show.mix(h, a.indexOf('\u00e9')), a.indexOf('\u0161', i % 5)), a.indexOf(b.substring(b.length() / 2)));
        h = Show.mix(Show.mix(Show.mix(h, a.lastIndexOf('a')), a.startsWith(b)), a.equalsIgnoreCase(b));
        h = Show.mix(h, new String(a.toCharArray()).concat(b).hashCode());
        h = Show.mix(h, new String(a.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1).hashCode());
        return Show.mix(h, new String(b.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.US_ASCII).hashCode());
    }

    static String joined(int i, long wide, char c, Object object) {
        return "<" + i + '\1' + wide + c + (i % 2 == 0) + object + (byte) i + i / 4f + "\2>";
    }

    public static void main(String[] arguments) {
        String[] texts = new String[140];
        for (int i = 0; i < texts.length; i++) {
            StringBuilder text = new StringBuilder("abcdefghi".repeat(8).substring(0, i / 2));
            if (i % 2 == 1 && i > 1) text.setCharAt(i * 7 % text.length(), "\u00e9\u0161A".charAt(i % 3));
            texts[i] = text.toString();
        }
        long operations = 0, joined = 0;
        for (int i = 0; i < Show.HOT / 3; i++) {
            operations = Show.mix(operations, operations(new String(texts[i % 140].toCharArray()), texts[(i + i / 140) % 140], i));
            joined = Show.mix(joined, joined(i - 99, operations, (char) (i % 400), i % 3 == 0 ? null : texts[i % 9]).hashCode());
        }
        Show.line("sums", operations, joined);
        Show.line("literal", ODD.chars().toArray(), ODD.getBytes(StandardCharsets.UTF_8));
        String built = new StringBuilder("sha").append("red").toString(), fresh = built.concat("!");
        Show.line("interned", built == "shared", built.intern() == "shared", fresh.intern() == fresh);
        System.gc();
        Show.line("after a collection", built.concat("!").intern() == fresh);
        Show.line("formatted", String.format("%05d %x %.2f %s", 42, -1L, 2.345, "a,b".split(",").length));
    }
}
