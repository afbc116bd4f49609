import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntUnaryOperator;

/**
 * Code that goes wrong in the ways that `diagnose` finds. Each argument names the trouble of one
 * worker. Commands: "start" sets off those that last only a while, and "mend" makes the change to
 * the code that the finding advises.
 */
public class Troubles extends Workload {
    private static volatile boolean started, mended;
    static int sink;

    private final String[] troubles;

    private Troubles(String[] troubles) {
        this.troubles = troubles;
    }

    /** Each level of `finally` doubles the bytecode within it. */
    static int huge(int x) {
        for (int i = 0; i < 1000; i++) {
            x = x * 31 + i;
        }
        try { x++; } finally { try { x++; } finally { try { x++; } finally { try { x++; } finally {
        try { x++; } finally { try { x++; } finally { try { x++; } finally { try { x++; } finally {
            x = (x * 1001 + 1002) ^ (x * 1003 + 1004) ^ (x * 1005 + 1006);
        } } } } } } } }
        return x;
    }

    static int plain(int x) {
        for (int i = 0; i < 1000; i++) {
            x = x * 31 + (x >>> i);
        }
        return x;
    }

    static int debugged(int x) {
        for (int i = 0; i < 1000; i++) {
            x = x * 31 + (x >>> i);
            if (i < 0) {
                sink = 0; // never reached
            }
        }
        return x;
    }

    static final String[] NAMES = {"one", null};

    static int nameLength(int x) {
        try {
            return x + NAMES[x & 1].length();
        } catch (NullPointerException expected) {
            return x + 1;
        }
    }

    /** Its initialiser works until the command "mend". */
    static class Table {
        static int total;

        static {
            while (!mended) {
                fill();
            }
        }

        static int next(int x) {
            return x * 17 + total;
        }

        static void fill() {
            for (int i = 0; i < 500; i++) {
                total = next(i);
            }
        }
    }

    /** Each waits for the other to be initialised. */
    static class Hen {
        static final Object SOURCE = meet() ? Egg.SOURCE : null;
    }

    static class Egg {
        static final Object SOURCE = meet() ? Hen.SOURCE : null;
    }

    static final Phaser MEETING = new Phaser(2);

    static boolean meet() {
        return MEETING.arriveAndAwaitAdvance() >= 0;
    }

    static boolean lockBoth(Object first, Object second) {
        synchronized (first) {
            meet();
            synchronized (second) {
                return true;
            }
        }
    }

    static volatile Object vast;

    static boolean allocateVast() {
        vast = null; // or the collector would spend the time, in copying it
        vast = new long[64 << 20];
        return true;
    }

    private static boolean collect() throws InterruptedException {
        if (!mended) {
            System.gc();
        }
        Thread.sleep(1);
        return true;
    }

    static final IntUnaryOperator[] KINDS = {x -> x + 1, x -> x * 3, x -> -x, x -> x ^ 5};
    static final IntUnaryOperator[] MIXED = new IntUnaryOperator[1000];

    static int megamorphic(int x) {
        for (IntUnaryOperator step : MIXED) {
            x = step.applyAsInt(x); // megamorphic
        }
        return x;
    }

    static int monomorphic(int x) {
        for (int i = 0; i < MIXED.length; i += KINDS.length) {
            x = MIXED[i].applyAsInt(x);
            x = MIXED[i + 1].applyAsInt(x);
            x = MIXED[i + 2].applyAsInt(x);
            x = MIXED[i + 3].applyAsInt(x);
        }
        return x;
    }

    /** Each phase takes a branch that was never taken before. */
    static int surprising(int p, int x) {
        if (p == 1) x += 1; if (p == 2) x += 2; if (p == 3) x += 3; if (p == 4) x += 4;
        if (p == 5) x += 5; if (p == 6) x += 6; if (p == 7) x += 7; if (p == 8) x += 8;
        if (p == 9) x += 9; if (p == 10) x += 10; if (p == 11) x += 11; if (p == 12) x += 12;
        if (p == 13) x += 13; if (p == 14) x += 14; if (p == 15) x += 15; if (p == 16) x += 16;
        if (p == 17) x += 17; if (p == 18) x += 18; if (p == 19) x += 19; if (p == 20) x += 20;
        if (p == 21) x += 21; if (p == 22) x += 22; if (p == 23) x += 23; if (p == 24) x += 24;
        if (p == 25) x += 25; if (p == 26) x += 26; if (p == 27) x += 27; if (p == 28) x += 28;
        if (p == 29) x += 29; if (p == 30) x += 30; if (p == 31) x += 31; if (p == 32) x += 32;
        if (p == 33) x += 33; if (p == 34) x += 34; if (p == 35) x += 35; if (p == 36) x += 36;
        if (p == 37) x += 37; if (p == 38) x += 38; if (p == 39) x += 39; if (p == 40) x += 40;
        if (p == 41) x += 41; if (p == 42) x += 42; if (p == 43) x += 43; if (p == 44) x += 44;
        if (p == 45) x += 45; if (p == 46) x += 46; if (p == 47) x += 47; if (p == 48) x += 48;
        if (p == 49) x += 49; if (p == 50) x += 50; if (p == 51) x += 51; if (p == 52) x += 52;
        if (p == 53) x += 53; if (p == 54) x += 54; if (p == 55) x += 55; if (p == 56) x += 56;
        if (p == 57) x += 57; if (p == 58) x += 58; if (p == 59) x += 59; if (p == 60) x += 60;
        if (p == 61) x += 61; if (p == 62) x += 62; if (p == 63) x += 63; if (p == 64) x += 64;
        if (p == 65) x += 65; if (p == 66) x += 66; if (p == 67) x += 67; if (p == 68) x += 68;
        if (p == 69) x += 69; if (p == 70) x += 70; if (p == 71) x += 71; if (p == 72) x += 72;
        if (p == 73) x += 73; if (p == 74) x += 74; if (p == 75) x += 75; if (p == 76) x += 76;
        if (p == 77) x += 77; if (p == 78) x += 78; if (p == 79) x += 79; if (p == 80) x += 80;
        return x;
    }

    private static Operation surprises() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long[] phase = {0, 0}; // its number, and the CPU time at which it ends
        return () -> {
            long now = threads.getCurrentThreadCpuTime();
            if (started && !mended && now > phase[1]) {
                phase[0]++;
                phase[1] = now + 40_000_000;
            }
            for (int i = 0; i < 1000; i++) {
                sink = surprising((int) phase[0], sink);
            }
            return true;
        };
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));

    static int links;

    static int relinked(int x) {
        try {
            for (int i = 0; i < 10; i++) {
                x = x * 31 + (int) SITE.getTarget().invokeExact();
            }
            return x;
        } catch (Throwable failure) {
            throw new AssertionError(failure);
        }
    }

    /** It does not return, so only bodies for its running loop are made. */
    static boolean relinkedLoop() throws Throwable {
        for (int x = 0; !mended; ) {
            sink = x = x * 31 + (int) SITE.getTarget().invokeExact();
        }
        return true;
    }

    private static boolean relink() throws InterruptedException {
        Thread.sleep(100);
        if (!mended) {
            SITE.setTarget(MethodHandles.constant(int.class, ++links));
        }
        return true;
    }

    /** With limits raised far enough, unrolling this takes the optimiser 20 s or more. */
    static int unrolled(int[] cells, int x) {
        for (int i = 0; i < 12000; i++) {
            x = x * 31 + cells[x & 15];
            cells[i & 15] = x;
        }
        return x;
    }

    static int stepped(int[] cells, int x, int steps) {
        for (int i = 0; i < steps; i++) {
            x = x * 31 + cells[x & 15];
        }
        return x;
    }

    /** Where the JVM leaves out safepoints in counted loops, it has none. */
    static int spin(int x, int length) {
        for (int i = 0; i < length; i++) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }

    private static boolean dumpThreads(long pauseMillis) throws InterruptedException {
        Thread.sleep(mended ? 1000 : pauseMillis);
        return !started || !Thread.getAllStackTraces().isEmpty();
    }

    /** OpenJ9 stops one thread at a time for stacks alone, but all of them to look for deadlocks. */
    private static boolean seekDeadlocks() throws InterruptedException {
        if (mended) {
            Thread.sleep(1000);
        }
        return ManagementFactory.getThreadMXBean().findDeadlockedThreads() == null;
    }

    private static void deep(int depth) throws InterruptedException {
        if (depth > 0) {
            deep(depth - 1);
        } else {
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    private static Operation garbage() {
        Object[] kept = new Object[400_000];
        Arrays.setAll(kept, i -> new long[6]);
        return () -> {
            kept[0] = new long[64];
            Arrays.fill((long[]) kept[0], sink);
            return true;
        };
    }

    private static void guarded(Object lock) throws InterruptedException {
        synchronized (lock) { // guarded
            Thread.sleep(2);
        }
    }

    private static boolean guardedOnVirtualThread() throws Exception {
        FutureTask<Boolean> task = new FutureTask<>(() -> {
            guarded(Troubles.class);
            return true;
        });
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        return task.get();
    }

    static final ReentrantLock LOCK = new ReentrantLock();

    private static boolean holdLock() throws InterruptedException {
        LOCK.lock();
        try {
            Thread.sleep(2);
            return true;
        } finally {
            LOCK.unlock();
        }
    }

    private static void computeLong() {
        int x = sink;
        for (int i = 0; i < 2_000_000; i++) {
            x = x * 31 + (x >>> 7);
        }
        sink = x;
    }

    private static synchronized boolean computeLocked() {
        computeLong();
        return true;
    }

    private static boolean holdBriefly() throws InterruptedException {
        synchronized (Troubles.class) {
            sink++;
        }
        Thread.sleep(2);
        return true;
    }

    private static Operation repeat(IntUnaryOperator step) {
        return () -> {
            sink = step.applyAsInt(sink);
            return true;
        };
    }

    @Override
    protected Operation newOperation(int worker) {
        int[] cells = new int[16];
        switch (troubles[worker]) {
        case "huge":
            return repeat(Troubles::huge);
        case "huge-until-split":
            return repeat(x -> mended ? plain(x) : huge(x));
        case "debugged":
            return repeat(Troubles::debugged);
        case "null":
            return repeat(Troubles::nameLength);
        case "initialiser":
            return () -> Table.next(0) == Table.total;
        case "hen":
            return () -> Hen.SOURCE == null;
        case "egg":
            return () -> Egg.SOURCE == null;
        case "deadlock":
            return () -> lockBoth(KINDS[worker % 2], KINDS[1 - worker % 2]);
        case "vast":
            return Troubles::allocateVast;
        case "collect":
            return Troubles::collect;
        case "relinked-loop":
            return () -> {
                try {
                    return relinkedLoop();
                } catch (Throwable failure) {
                    throw new AssertionError(failure);
                }
            };
        case "simplified":
            return repeat(x -> stepped(cells, x, 3));
        case "lock-until-brief":
            return () -> {
                if (!mended) {
                    guarded(Troubles.class);
                }
                return !mended || holdBriefly();
            };
        case "busy-lock":
            return Troubles::computeLocked;
        case "reentrant-lock":
            return Troubles::holdLock;
        case "virtual-lock":
            return Troubles::guardedOnVirtualThread;
        case "plain":
            return repeat(Troubles::plain);
        case "megamorphic":
            return repeat(x -> mended ? monomorphic(x) : megamorphic(x));
        case "surprises":
            return surprises();
        case "one-surprise":
            return repeat(x -> surprising(started ? 1 : 0, x));
        case "relinked":
            return repeat(Troubles::relinked);
        case "relink":
            return Troubles::relink;
        case "unrolled":
            return repeat(x -> unrolled(cells, x));
        case "spin":
            return repeat(x -> spin(x, started ? 100_000_000 : 100));
        case "spin-on":
            return repeat(x -> spin(x, started ? Integer.MAX_VALUE - 1000 : 100));
        case "dump":
            return () -> dumpThreads(20);
        case "dump-often":
            return () -> dumpThreads(0);
        case "seek-deadlocks":
            return Troubles::seekDeadlocks;
        case "deep":
            return () -> {
                deep(1000);
                return true;
            };
        case "garbage":
            return garbage();
        case "lock":
            return () -> {
                guarded(mended ? cells : Troubles.class);
                return true;
            };
        default:
            throw new IllegalArgumentException(troubles[worker]);
        }
    }

    @Override
    protected String command(String name, String[] arguments) {
        started |= name.equals("start");
        mended |= name.equals("mend");
        return name.equals("start") || name.equals("mend") ? "ok" : null;
    }

    public static void main(String[] arguments) throws Exception {
        Arrays.setAll(MIXED, i -> KINDS[i % KINDS.length]);
        new Troubles(arguments).serve(arguments.length);
    }
}
