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
        long sum = 0;
        for (int i = 1; i < 2000; i++) {
            BigInteger a = new BigInteger(i % 900, random), b = BigInteger.ONE.shiftLeft(i % 700 + 1).subtract(BigInteger.ONE);
            sum = Show.mix(sum, a.multiply(b).add(a.pow(2)).shiftRight(i % 70).divide(b).hashCode());
            if (i % 200 == 0) sum += a.modPow(BigInteger.valueOf(65537), b).hashCode();
        }
        Show.line("BigInteger", sum);
    }
}
