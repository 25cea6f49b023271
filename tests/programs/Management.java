import java.lang.management.*;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.locks.ReentrantLock;

/** The platform's MXBeans, as monitoring libraries and test runners use them. */
public class Management {
    static Object sink;

    static void daemon(String name, Show.Step body) {
        Thread thread = new Thread(() -> Show.failure(name, body), name);
        thread.setDaemon(true);
        thread.start();
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    public static void main(String[] arguments) throws Exception {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        Show.line("runtime", runtime.getPid() == ProcessHandle.current().pid(), runtime.getUptime() >= 0, runtime.getVmName().endsWith(" Server VM"));
        long before = collections();
        System.gc();
        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        Show.line("memory", collections() > before, heap.getUsed() > 0, heap.getMax() == Runtime.getRuntime().maxMemory());
        Show.line("classes", ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 300);

        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long allocated = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 1000; i++) sink = new byte[1000];
        Show.line("thread", (threads.getCurrentThreadAllocatedBytes() - allocated) / 500_000, threads.getCurrentThreadCpuTime() > 0);

        boolean listedAtOnce = true;
        for (int i = 0; i < 50; i++) {
            Thread started = new Thread(() -> { synchronized (threads) { sink = null; } });
            synchronized (threads) {
                started.start();
                listedAtOnce &= threads.getThreadInfo(started.getId()) != null && threads.getThreadCpuTime(started.getId()) >= 0;
            }
            started.join();
        }
        Show.line("started", listedAtOnce);

        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CyclicBarrier both = new CyclicBarrier(2);
        daemon("a", () -> { synchronized (monitor) { both.await(); lock.lock(); } });
        daemon("b", () -> { lock.lock(); both.await(); synchronized (monitor) { sink = null; } });
        while (threads.findDeadlockedThreads() == null) Thread.sleep(2);
        ThreadInfo[] stuck = threads.getThreadInfo(threads.findDeadlockedThreads(), true, true);
        java.util.Arrays.sort(stuck, java.util.Comparator.comparing(ThreadInfo::getThreadName));
        for (ThreadInfo info : stuck) {
            Show.line(info.getThreadName(), info.getThreadState(), info.getLockOwnerName(), info.getLockedMonitors().length, info.getLockedSynchronizers().length);
        }
    }
}
