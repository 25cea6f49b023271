/** Fills the heap, drops nine objects in ten and sleeps. Usage: Idle LIVE_MIB SECONDS. */
public final class Idle {
    public static void main(String[] args) throws InterruptedException {
        byte[][] held = new byte[Integer.parseInt(args[0]) * 1024][];
        for (int i = 0; i < held.length; i++) held[i] = new byte[1008];
        for (int i = 0; i < held.length; i++) if (i % 10 != 0) held[i] = null;
        Thread.sleep(Integer.parseInt(args[1]) * 1000L);
        System.out.println(held[0].length);
    }
}
