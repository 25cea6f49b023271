import java.io.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Reading and writing data. */
public class Formats {
    static final int[] NUMBERS = Inputs.ints(20_000, 1 << 24);
    static final String[] WORDS = Inputs.words(20_000);
    static final String TABLE, DOCUMENT;
    static final byte[] BYTES = String.join(" ", WORDS).getBytes(StandardCharsets.UTF_8);

    static {
        StringBuilder table = new StringBuilder(), document = new StringBuilder("[");
        for (int i = 0; i < 5000; i++) {
            table.append(WORDS[i]).append(", ").append(NUMBERS[i]).append(',').append(NUMBERS[i] % 1000 / 8.0).append('\n');
            document.append("{\"name\":\"" + WORDS[i] + "\",\"sizes\":[" + NUMBERS[i] + "," + i + "]},");
        }
        TABLE = table.toString();
        DOCUMENT = document.append("0]").toString();
    }

    public static long commaSeparated() throws IOException {
        BufferedReader reader = new BufferedReader(new StringReader(TABLE));
        double sum = 0;
        for (String line; (line = reader.readLine()) != null; ) {
            String[] cells = line.split(",");
            sum += cells[0].toUpperCase(Locale.ROOT).hashCode() % 7 + Integer.parseInt(cells[1].trim()) + Double.parseDouble(cells[2]);
        }
        return (long) sum;
    }

    static class Parser {
        final String text;
        int at;

        Parser(String text) { this.text = text; }

        Object value() {
            switch (text.charAt(at++)) {
                case '[' -> {
                    List<Object> items = new ArrayList<>();
                    do items.add(value()); while (text.charAt(at++) == ',');
                    return items;
                }
                case '{' -> {
                    Map<Object, Object> members = new HashMap<>();
                    do {
                        Object name = value();
                        at++;
                        members.put(name, value());
                    } while (text.charAt(at++) == ',');
                    return members;
                }
                case '"' -> {
                    StringBuilder word = new StringBuilder();
                    for (char next; (next = text.charAt(at++)) != '"'; ) word.append(next);
                    return word.toString();
                }
                default -> {
                    long number = text.charAt(at - 1) - '0';
                    while (Character.isDigit(text.charAt(at))) number = number * 10 + text.charAt(at++) - '0';
                    return number;
                }
            }
        }
    }

    public static long descentParser() {
        return new Parser(DOCUMENT).value().hashCode();
    }

    public static long dataStreams() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(bytes))) {
            for (int i = 0; i < 10_000; i++) {
                out.writeInt(NUMBERS[i]);
                out.writeUTF(WORDS[i]);
                out.writeDouble(i);
            }
        }
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
        long sum = 0;
        while (in.available() > 0) sum += in.readInt() + in.readUTF().length() + (long) in.readDouble();
        return sum;
    }

    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(1 << 19);

    public static long variableLengthNumbers() {
        ByteBuffer buffer = DIRECT.clear();
        for (int round = 0; round < 4; round++) {
            for (int number : NUMBERS) {
                for (number >>= round * 4; number >= 0x80; number >>>= 7) buffer.put((byte) (number | 0x80));
                buffer.put((byte) number).putShort((short) round);
            }
        }
        long sum = 0;
        for (buffer.flip(); buffer.hasRemaining(); sum += buffer.getShort()) {
            int shift = 0;
            for (byte next = -1; next < 0; shift += 7) sum += ((next = buffer.get()) & 0x7f) << shift;
        }
        return sum;
    }

    public static long textEncodings() {
        long sum = 0;
        for (int start = 0; start + 600 < BYTES.length; start += 40) {
            byte[] piece = Arrays.copyOfRange(BYTES, start, start + 20 + start % 500);
            String encoded = Base64.getEncoder().encodeToString(piece);
            sum += Base64.getDecoder().decode(encoded)[7] + HexFormat.of().formatHex(piece, 0, 16).charAt(5);
        }
        return sum;
    }

    public static long escaping() {
        StringBuilder page = new StringBuilder();
        for (int i = 0; i < DOCUMENT.length(); i++) {
            char next = DOCUMENT.charAt(i);
            switch (next) {
                case '"' -> page.append("&quot;");
                case '[' -> page.append('\u27e6');
                case '{' -> page.append("<b>");
                default -> page.append(next);
            }
        }
        return page.toString().replace("<b>", "").getBytes(StandardCharsets.UTF_8).length;
    }

    public static long slidingWindow() {
        int[] last = new int[1 << 12];
        long size = 0;
        for (int at = 1; at + 40 < BYTES.length; size++) {
            int hash = (BYTES[at] << 16 ^ BYTES[at + 1] << 8 ^ BYTES[at + 2]) * 0x9e3779b1 >>> 20, earlier = last[hash], length = 0;
            last[hash] = at;
            while (length < 32 && BYTES[earlier + length] == BYTES[at + length]) length++;
            at += length < 3 ? 1 : length;
        }
        return size;
    }
}
