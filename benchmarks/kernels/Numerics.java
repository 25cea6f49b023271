import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.security.MessageDigest;
import java.time.LocalDate;
import java.util.zip.CRC32;

public class Numerics {
    static final double[] REALS = Inputs.doubles(4096);
    static final int[] NUMBERS = Inputs.ints(20_000, 100_000);

    static final class Body { double x, y, vx, vy, mass; }

    public static long gravity() {
        Body[] bodies = new Body[30];
        for (int i = 0; i < bodies.length; i++) {
            Body body = bodies[i] = new Body();
            body.x = REALS[i];
            body.y = REALS[i + 100];
            body.mass = 1 + REALS[i + 200];
        }
        for (int step = 0; step < 400; step++) {
            for (Body a : bodies) {
                for (Body b : bodies) {
                    double dx = b.x - a.x, dy = b.y - a.y, square = dx * dx + dy * dy + 0.01;
                    double pull = b.mass * 1e-4 / (square * Math.sqrt(square));
                    a.vx += dx * pull;
                    a.vy += dy * pull;
                }
            }
            for (Body body : bodies) {
                body.x += body.vx * 0.01;
                body.y += body.vy * 0.01;
            }
        }
        return Double.doubleToLongBits(bodies[0].x);
    }

    /** The result is rounded, because these functions may differ in their last bit. */
    public static long transcendental() {
        double sum = 0;
        for (int round = 1; round <= 8; round++) {
            for (double x : REALS) sum += Math.sin(x * round) * Math.exp(x) + Math.log(x + round) + Math.pow(round, x);
        }
        return Math.round(sum * 100);
    }

    public static long hashing() {
        long state = 1, sum = 0;
        for (int i = 0; i < 500_000; i++) {
            long mixed = (state += 0x9E3779B97F4A7C15L) ^ state >>> 30;
            mixed = Long.rotateLeft(mixed * 0xBF58476D1CE4E5B9L, 27);
            sum += mixed % 1_000_000_007L + Long.bitCount(mixed);
        }
        return sum;
    }

    public static long money() {
        BigDecimal total = BigDecimal.ZERO, rate = new BigDecimal("1.0725");
        LocalDate day = LocalDate.of(2000, 1, 1);
        for (int cents : NUMBERS) {
            day = day.plusDays(cents % 5);
            BigDecimal gross = BigDecimal.valueOf(cents, 2).multiply(rate);
            total = total.add(gross.divide(BigDecimal.valueOf(day.getDayOfWeek().getValue()), 2, RoundingMode.HALF_EVEN));
        }
        return total.unscaledValue().longValue();
    }

    public static long bigIntegers() {
        BigInteger product = BigInteger.ONE;
        for (int i = 2; i < 2000; i++) product = product.multiply(BigInteger.valueOf(i));
        BigInteger modulus = product.shiftRight(product.bitLength() - 1024).setBit(0);
        return product.toString().hashCode() + BigInteger.TEN.modPow(modulus.shiftRight(1), modulus).longValue();
    }

    public static long digests() throws Exception {
        byte[] data = new byte[1 << 16];
        MessageDigest sha = MessageDigest.getInstance("SHA-256");
        CRC32 crc = new CRC32();
        for (int i = 0; i < 16; i++) {
            System.arraycopy(sha.digest(data), 0, data, i * 32, 32);
            crc.update(data);
        }
        return crc.getValue();
    }
}
