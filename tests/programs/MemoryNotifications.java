import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.*;
import java.util.concurrent.CountDownLatch;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

/** Listening for collections and for a heap that stays full, as metrics libraries and caches do. */
public class MemoryNotifications {
    static byte[] ballast;

    public static void main(String[] arguments) throws Exception {
        CountDownLatch collected = new CountDownLatch(1), exceeded = new CountDownLatch(1);
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notification, nothing) -> {
                var info = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
                if (!info.getGcCause().equals("System.gc()") || !info.getGcAction().equals("end of major GC")) return;
                long after = info.getGcInfo().getMemoryUsageAfterGc().values().stream().mapToLong(MemoryUsage::getUsed).sum();
                Show.line("collection", info.getGcName().equals(collector.getName()), after > ballast.length);
                collected.countDown();
            }, null, null);
        }
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((notification, nothing) -> {
            if (notification.getType().equals(MemoryNotificationInfo.MEMORY_COLLECTION_THRESHOLD_EXCEEDED)) exceeded.countDown();
        }, null, null);
        MemoryPoolMXBean tenured = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported()).findFirst().orElseThrow();
        tenured.setCollectionUsageThreshold(10 << 20);

        ballast = new byte[20 << 20];
        System.gc();
        collected.await();
        exceeded.await();
        Show.line("pool", tenured.isCollectionUsageThresholdExceeded(), tenured.getCollectionUsage().getUsed() > ballast.length);
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            var last = ((com.sun.management.GarbageCollectorMXBean) collector).getLastGcInfo();
            if (last != null && last.getDuration() < 0) Show.line("negative duration", collector.getName());
        }
        Show.line("peak", tenured.getPeakUsage().getUsed() > 20 << 20);
    }
}
