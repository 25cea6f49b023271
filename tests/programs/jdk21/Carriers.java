// flags: -XX:+UnlockDiagnosticVMOptions -XX:+ShowCarrierFrames -XX:+ShowHiddenFrames
import java.lang.management.*;
import java.util.Arrays;

/** A carrier's frames are its own, unless a flag asks for them in the virtual thread's exceptions. */
public class Carriers {
    static volatile StackTraceElement[] trace;
    static volatile boolean isDone;

    static boolean has(StackTraceElement[] stack, String part) {
        return Arrays.toString(stack).contains(part);
    }

    public static void main(String[] arguments) throws Exception {
        Thread spinner = Thread.ofVirtual().start(() -> {
            trace = new Throwable().getStackTrace();
            while (!isDone) Thread.onSpinWait();
        });
        while (trace == null) Thread.sleep(1);
        System.out.println("exception: " + has(trace, "ForkJoinPool") + " " + has(trace, "Carriers$$Lambda"));
        for (ThreadInfo info : ManagementFactory.getThreadMXBean().dumpAllThreads(false, false)) {
            if (info.getLockOwnerId() != spinner.threadId()) continue;
            System.out.println("carrier: " + info.getThreadState() + " " + has(info.getStackTrace(), "Carriers"));
        }
        isDone = true;
    }
}
