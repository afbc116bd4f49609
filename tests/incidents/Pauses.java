import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The store's faults with the collector and other pauses. */
final class Pauses {
    private static final List<Object> SESSIONS = new ArrayList<>();

    private Pauses() {}

    static void closeWorkbook() {
        System.gc();
    }

    static Store.Step explicitCollections(String unused) {
        return day -> {
            if (day == 0) {
                closeWorkbook();
            }
        };
    }

    static void stageUpload() {
        Store.sink = ByteBuffer.allocateDirect(1 << 20);
    }

    static Store.Step directBuffers(String unused) {
        return day -> stageUpload();
    }

    static synchronized void copyCatalogue(int day) {
        List<String> items = new ArrayList<>();
        for (int item = 0; item < 20_000; item++) {
            items.add("item " + item);
        }
        SESSIONS.set(day, items);
    }

    /** Each copy lives long enough to be moved by the collector. */
    static Store.Step copies(String unused) {
        while (SESSIONS.size() < Requests.DAYS) {
            SESSIONS.add(null);
        }
        return Pauses::copyCatalogue;
    }

    /** Keeps small objects until the heap has only `megabytes` left. */
    static void fillHeap(int megabytes) {
        Runtime runtime = Runtime.getRuntime();
        for (int round = 0; round < 3; round++) {
            System.gc();
            long free = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
            Object[] chain = null;
            for (long left = free - (megabytes << 20); left > 0; left -= 128) {
                chain = new Object[] {chain, new byte[64]};
            }
            SESSIONS.add(chain);
        }
    }

    static void countThreadStates() {
        Store.sink = ManagementFactory.getThreadMXBean().dumpAllThreads(true, true);
    }

    private static void idle(int depth) {
        while (depth == 0) {
            LockSupport.park();
        }
        idle(depth - 1);
    }

    static Store.Step monitoring(String unused) {
        for (int i = 0; i < 500; i++) {
            Store.every(0, "idle-" + i, round -> idle(40));
        }
        Store.every(50, "metrics", round -> countThreadStates());
        return day -> {};
    }

    static double simulateDemand(int steps) {
        double demand = 1;
        for (int step = 0; step < steps; step++) {
            demand = demand * 0.999 + step % 7;
        }
        return demand;
    }

    static Store.Step forecast(String unused) {
        Store.every(1, "forecast", round -> Store.sink = simulateDemand(round < 20 ? 100_000 : 200_000_000));
        return day -> {};
    }
}
