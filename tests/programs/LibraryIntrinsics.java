import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Library routines that a VM may replace, at every length and alignment. */
public class LibraryIntrinsics {
    public static void main(String[] arguments) throws Exception {
        Random random = new Random(1);
        byte[] data = new byte[400];
        random.nextBytes(data);
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            for (int i = 0; i < 3000; i++) checksum.update(data, i % 17, i % 301);
            Show.line(checksum.getClass().getSimpleName(), checksum.getValue());
        }
        for (String algorithm : List.of("MD5", "SHA-1", "SHA-256", "SHA-512")) {
            MessageDigest digest = MessageDigest.getInstance(algorithm);
            for (int i = 0; i < 1500; i++) digest.update(data, i % 17, i % 301);
            Show.line(algorithm, Base64.getEncoder().encodeToString(digest.digest()));
        }
        for (String mode : List.of("AES/CBC/PKCS5Padding", "AES/CTR/NoPadding")) {
            Cipher cipher = Cipher.getInstance(mode);
            long sum = 0;
            for (int i = 0; i < 300; i++) {
                SecretKeySpec key = new SecretKeySpec(data, 0, 16 + i / 100 * 8, "AES");
                cipher.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(data, i, 16));
                byte[] secret = cipher.doFinal(data, i % 7, i);
                cipher.init(Cipher.DECRYPT_MODE, key, new IvParameterSpec(data, i, 16));
                sum = Show.mix(sum + Arrays.hashCode(secret), Arrays.hashCode(cipher.doFinal(secret)));
            }
            Show.line(mode, sum);
        }
        Cipher sealing = Cipher.getInstance("AES/GCM/NoPadding");
        long tags = 0, sorted = 0;
        for (int i = 0; i < 300; i++) {
            sealing.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(data, 0, 16, "AES"), new GCMParameterSpec(128, data, i, 12));
            tags = Show.mix(tags, Arrays.hashCode(sealing.doFinal(data, i % 7, i)));
            int[] ints = random.ints(i == 299 ? 100_000 : i).toArray();
            long[] longs = random.longs(i).toArray();
            Arrays.sort(ints, i / 9, ints.length);
            Arrays.sort(longs, 0, i - i / 9);
            sorted = Show.mix(sorted + Arrays.hashCode(ints), Arrays.hashCode(longs));
        }
        Show.line("GCM and sorting", tags + " " + sorted);
        double[] edges = {0, -0.0, 1, -1, 2, 0.5, -3, 100, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
        for (double x : edges) {
            for (double y : edges) {
                double fast = Math.pow(x, y), strict = StrictMath.pow(x, y);
                if (Double.compare(fast, strict) != 0 && !(Math.abs(fast - strict) <= Math.ulp(strict))) Show.line("pow", x + " " + y);
            }
        }
        long sum = 0;
        for (int i = 1; i < 2000; i++) {
            BigInteger a = new BigInteger(i % 900, random), b = BigInteger.ONE.shiftLeft(i % 700 + 1).subtract(BigInteger.ONE);
            sum = Show.mix(sum, a.multiply(b).add(a.pow(2)).shiftRight(i % 70).divide(b).hashCode());
            if (i % 200 == 0) sum += a.modPow(BigInteger.valueOf(65537), b).hashCode();
        }
        Show.line("BigInteger", sum);
        for (int i = 0; i < 3000; i++) {
            String text = "\u03a9" + "ab".repeat(i % 40) + (char) (0x4e00 + i % 3), other = "\u03a9" + "ab".repeat(i % 37) + "\u4e01";
            sum = Show.mix(sum + text.hashCode() + text.compareTo(other), text.indexOf('\u4e01', i % 50) + (text.equals(other) ? 100 : 0));
        }
        Show.line("wide strings", sum);
        Base64.Encoder[] encoders = {Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder()};
        Base64.Decoder[] decoders = {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()};
        for (int i = 0; i < 8000; i++) {
            byte[] text = encoders[i % 3].encode(Arrays.copyOfRange(data, i % 17, i % 17 + i % 151)), plain = new byte[160];
            if (i % 50 == 0 && text.length > 0) text[i % text.length] = (byte) "=-+ \u00e9".charAt(i / 50 % 5);
            try {
                sum += decoders[i % 3].decode(text, plain) + Arrays.hashCode(plain);
            } catch (IllegalArgumentException e) {
                sum++;
            }
            sum = Show.mix(sum, Arrays.hashCode(text));
        }
        Show.line("Base64", sum);
        for (int i = 0; i < 20_000; i++) {
            String text = new String(data, i % 199, i % 201, java.nio.charset.StandardCharsets.ISO_8859_1);
            sum = Show.mix(sum + text.indexOf(data[i % 397] & 255, i % 23), text.indexOf(0) + text.compareTo(text.substring(0, i % 201 / 2) + "\0"));
        }
        Show.line("narrow strings", sum);
    }
}
