import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Threads that wait for ever, each in its own way. The arguments name scenes: waits, deadlocks,
 * timed, asleep, crowd=N. The command "churn" makes the collector move everything, "spin" starts a thread
 * that never polls, and "collect" one that asks for a collection. "signal" puts the thread of
 * "asleep" into a deadlock, without waking it.
 */
public class Stuck extends Workload {
    static final class Account {}

    interface Step {
        void run() throws Exception;
    }

    static final List<Object> kept = new ArrayList<>();
    static volatile Object sink;
    static volatile long count;

    static Thread start(String name, Step step) {
        Thread thread = new Thread(() -> {
            try {
                step.run();
            } catch (Exception failure) {
                throw new AssertionError(failure);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void until(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(1);
        }
    }

    /** Starts a thread, and returns once it is in that method. */
    static Thread start(String name, String method, Step step) throws Exception {
        Thread thread = start(name, step);
        until(() -> {
            StackTraceElement[] stack = thread.getStackTrace();
            return stack.length > 0 && stack[0].getMethodName().startsWith(method);
        });
        return thread;
    }

    /** Garbage between the locks, so that a collection moves them. */
    static <T> T sparse(T object) {
        sink = new byte[100_000];
        return object;
    }

    static void rest() throws Exception {
        Thread.sleep(Long.MAX_VALUE);
    }

    static void holding(Object lock, Step step) throws Exception {
        if (lock instanceof Lock) {
            ((Lock) lock).lock();
            step.run();
            ((Lock) lock).unlock();
        } else {
            synchronized (lock) {
                step.run();
            }
        }
    }

    static void contend(String name, Object lock) throws Exception {
        start(name + "-owner", "sleep", () -> holding(lock, Stuck::rest));
        for (int i = 0; i < 2; i++) {
            start(name + "-waiter-" + i, () -> holding(lock, Stuck::rest));
        }
    }

    static void waits() throws Exception {
        contend("monitor", sparse(new Account()));
        contend("mirror", Account.class);
        contend("lock", sparse(new ReentrantLock()));
        contend("write", sparse(new ReentrantReadWriteLock()).writeLock());
        Object inflated = sparse(new Account());
        start("inflated-owner", "sleep", () -> holding(inflated, () -> {
            inflated.wait(1);
            rest();
        }));
        start("inflated-waiter", () -> holding(inflated, Stuck::rest));

        Object signal = sparse(new Account());
        start("in-wait", () -> holding(signal, signal::wait));
        start("in-timed-wait", () -> holding(signal, () -> signal.wait(1L << 40)));
        start("on-latch", sparse(new CountDownLatch(1))::await);
        start("parked \"\u001b[2J\u00e9", () -> {
            for (;;) {
                LockSupport.parkNanos(1L << 60);
            }
        });
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        kept.add(server);
        start("reading", () -> new Socket(server.getInetAddress(), server.getLocalPort())
                .getInputStream().read());

        Object notified = sparse(new Account());
        start("notified", "wait", () -> holding(notified, notified::wait));
        start("notifier", () -> holding(notified, () -> {
            notified.notify();
            rest();
        }));
        Lock abandoned = sparse(new ReentrantLock());
        start("quitter", abandoned::lock).join();
        start("abandoned", abandoned::lock);
    }

    /** Each thread takes its own lock, and then the next one's. */
    static void ring(String name, Object... locks) {
        CountDownLatch all = new CountDownLatch(locks.length);
        for (int i = 0; i < locks.length; i++) {
            Object own = locks[i], next = locks[(i + 1) % locks.length];
            start(name + "-" + i, () -> holding(own, () -> {
                meet(all);
                holding(next, Stuck::rest);
            }));
        }
    }

    static int meet(CountDownLatch all) {
        all.countDown();
        while (all.getCount() > 0) {
            Thread.yield();
        }
        return 0;
    }

    static final CountDownLatch classes = new CountDownLatch(2), mixed = new CountDownLatch(2);
    static final Object guard = new Account();

    static class Left {
        static int value = meet(classes) + Right.value;
    }

    static class Right {
        static int value = meet(classes) + Left.value;
    }

    static class Guarded {
        static int value = meet(mixed) + enterGuard();
    }

    static int enterGuard() {
        synchronized (guard) {
            return 0;
        }
    }

    static class Joining {
        static int value = joinHelper();
    }

    static int joinHelper() {
        try {
            start("join-1", () -> count = Joining.value).join();
        } catch (InterruptedException failure) {
            throw new AssertionError(failure);
        }
        return 0;
    }

    static void deadlocks() throws Exception {
        ring("monitors", sparse(new Account()), sparse(new Account()));
        ring("locks", sparse(new ReentrantLock()), sparse(new ReentrantLock()));
        ring("three", new Account(), new ReentrantLock(), new ReentrantReadWriteLock().writeLock());
        start("classes-0", () -> count = Left.value);
        start("classes-1", () -> count = Right.value);
        until(() -> classes.getCount() == 0);
        start("bystander", () -> count = Left.value);
        start("guarded-0", () -> count = Guarded.value);
        start("guarded-1", () -> holding(guard, () -> count = meet(mixed) + Guarded.value));
        start("join-0", () -> count = Joining.value);

        ReentrantReadWriteLock upgraded = new ReentrantReadWriteLock();
        start("upgrade-0", () -> holding(upgraded.readLock(), upgraded.writeLock()::lock));
        Lock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        Object outer = new Account();
        start("signalled-0", "park", () -> holding(outer, () -> holding(lock, condition::await)));
        start("signalled-1", () -> holding(lock, () -> {
            condition.signal();
            holding(outer, Stuck::rest);
        }));
    }

    /** A cycle that will end by itself. */
    static void timed() {
        Lock first = new ReentrantLock(), second = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        start("timed-0", () -> holding(first, () -> second.tryLock(meet(both) + 1, TimeUnit.DAYS)));
        start("timed-1", () -> holding(second, () -> {
            meet(both);
            first.lock();
        }));
    }

    /** Once optimised, these loops have no safepoint poll. */
    static long spin(int rounds) {
        long value = 1;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < rounds; j++) {
                value = value * 31 + (value >>> 7) + j;
            }
        }
        return value;
    }

    static final ReentrantLock outer = new ReentrantLock(), inner = new ReentrantLock();
    static final Condition awaited = inner.newCondition();

    static void asleep() throws Exception {
        start("asleep", "park", () -> {
            outer.lock();
            inner.lock();
            awaited.await();
        });
    }

    static void signal() {
        start("signaller", () -> {
            inner.lock();
            awaited.signal();
            outer.lock();
        });
    }

    static void descend(int depth) throws Exception {
        if (depth == 0) {
            rest();
        }
        descend(depth - 1);
    }

    @Override
    protected String command(String name, String[] arguments) throws Exception {
        switch (name) {
        case "churn":
            for (int i = 0; i < 2000; i++) {
                sparse(null);
            }
            System.gc();
            return "ok";
        case "spin":
            for (int i = 0; i < 20_000; i++) {
                count = spin(10);
            }
            start("spinner", () -> count = spin(Integer.MAX_VALUE));
            return "ok";
        case "signal":
            signal();
            return "ok";
        case "collect":
            start("collector", System::gc);
            return "ok";
        default:
            return null;
        }
    }

    @Override
    protected Operation newOperation(int worker) {
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        for (String scene : arguments) {
            if (scene.equals("waits")) {
                waits();
            } else if (scene.equals("deadlocks")) {
                deadlocks();
            } else if (scene.equals("timed")) {
                timed();
            } else if (scene.equals("asleep")) {
                asleep();
            } else {
                for (int i = Integer.parseInt(scene.substring("crowd=".length())); i > 0; i--) {
                    start("crowd-" + i, () -> descend(30));
                }
            }
        }
        new Stuck().serve(0);
    }
}
