public class Concatenation {
    static String all(boolean z, byte b, char c, short s, int i, long l, float f, double d, String t, Object o) {
        return z + "," + b + c + s + i + l + "," + f + d + t + o;
    }

    public static void main(String[] args) {
        System.out.println(all(true, (byte) -1, 'c', (short) -2, 3, 1L << 40, 0.5f, -0.0, null, null));
        Object silent = new Object() {
            @Override public String toString() { return null; }
        };
        System.out.println("<" + silent + ">");
        char[] letters = {'a'};
        System.out.println(("" + letters).startsWith("[C@"));
        int count = args.length;
        String tags = "\u0001" + count + "\u0002\u0000\u00e9\ud83d\ude00" + count;
        for (char unit : tags.toCharArray()) System.out.print((int) unit + " ");
        String text = "x", same = text + "";
        System.out.println(same == text);
        for (int i = 0; i < 3; i++) {
            try {
                text += i + text + 1 / (i - 1);
            } catch (ArithmeticException e) {
                text = "[" + text + "]";
            }
        }
        System.out.println(text);
    }
}
