// release 21
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;

/**
 * Virtual threads. The arguments name scenes: waits, busy, crowd=N. The command "stack NAME" gives a
 * thread's frames as the JVM sees them, and "churn" makes the collector move everything.
 */
public class Virtuals extends Workload {
    static final class Account {}

    interface Step {
        void run() throws Exception;
    }

    static final Map<String, Thread> threads = new ConcurrentHashMap<>();
    static final ExecutorService executor =
            Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("task-", 0).factory());
    static ServerSocket server;
    static volatile Object sink;
    static volatile long count;

    static Runnable unchecked(Step step) {
        return () -> {
            try {
                step.run();
            } catch (Exception failure) {
                throw new AssertionError(failure);
            }
        };
    }

    static Thread start(String name, Step step) {
        sink = new byte[100_000];
        Thread thread = Thread.ofVirtual().name(name).start(unchecked(step));
        threads.put(name, thread);
        return thread;
    }

    static void until(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(1);
        }
    }

    static void settle(String name, Step step) throws Exception {
        Thread thread = start(name, step);
        until(() -> thread.getState() == Thread.State.TIMED_WAITING);
    }

    static void rest() throws Exception {
        Thread.sleep(1L << 40);
    }

    static void holding(Object lock, Step step) throws Exception {
        if (lock instanceof ReentrantLock reentrant) {
            reentrant.lock();
            step.run();
        } else {
            synchronized (lock) {
                step.run();
            }
        }
    }

    static void ring(String name, Object first, Object second) {
        CountDownLatch both = new CountDownLatch(2);
        Object[] locks = {first, second};
        for (int i = 0; i < 2; i++) {
            Object own = locks[i], other = locks[1 - i];
            start(name + "-" + i, () -> holding(own, () -> {
                both.countDown();
                both.await();
                holding(other, Virtuals::rest);
            }));
        }
    }

    static void descend(int depth, Step step) throws Exception {
        if (depth == 0) {
            step.run();
        } else {
            descend(depth - 1, step);
        }
    }

    static class Slow {
        static int value;

        static {
            unchecked(Virtuals::rest).run();
        }
    }

    static void waits() throws Exception {
        settle("sleeper", () -> descend(40, Virtuals::rest));
        server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        start("reading", () -> new Socket(server.getInetAddress(), server.getLocalPort())
                .getInputStream().read());
        executor.execute(unchecked(new CountDownLatch(1)::await));
        for (Object lock : new Object[] {new Account(), new ReentrantLock()}) {
            String name = lock instanceof Account ? "monitor" : "lock";
            settle(name + "-owner", () -> holding(lock, Virtuals::rest));
            start(name + "-waiter", () -> holding(lock, Virtuals::rest));
            Thread.ofPlatform().name(name + "-platform").daemon()
                    .start(unchecked(() -> holding(lock, Virtuals::rest)));
        }
        ring("monitors", new Account(), new Account());
        ring("locks", new ReentrantLock(), new ReentrantLock());
        ring("mixed", new Account(), new ReentrantLock());
        // It has left frames in the heap by the time that it is pinned.
        settle("initialising", () -> descend(40, () -> {
            for (int i = 0; i < 3; i++) {
                Thread.sleep(1);
            }
            count = Slow.value;
        }));
    }

    static long compute(long value) {
        for (int i = 0; i < 100_000; i++) {
            value = value * 31 + (value >>> 7);
        }
        return value;
    }

    /** So many arguments that some are passed on the stack. */
    static long wide(int depth, long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        if (depth > 0) {
            return wide(depth - 1, b, c, d, e, f, g, h, i, a) + 1;
        }
        Thread.yield();
        return compute(a + i);
    }

    static void left() throws Exception {
        descend(20, () -> count = wide(10, 1, 2, 3, 4, 5, 6, 7, 8, count));
    }

    static void right() throws Exception {
        descend(5, () -> count = wide(30, 1, 2, 3, 4, 5, 6, 7, 8, count));
    }

    static void busy() {
        for (int i = 0; i < 4; i++) {
            start("busy-" + i, () -> {
                for (;;) {
                    left();
                    right();
                    sink = new byte[20_000];
                }
            });
        }
    }

    @Override
    protected String command(String name, String[] arguments) throws Exception {
        if (name.equals("stack")) {
            return Arrays.stream(threads.get(arguments[0]).getStackTrace())
                    .map(frame -> frame.getClassName() + "." + frame.getMethodName() + ":"
                            + Math.max(frame.getLineNumber(), 0))
                    .collect(Collectors.joining(" "));
        }
        for (int i = 0; i < 2000; i++) {
            sink = new byte[100_000];
        }
        System.gc();
        return name.equals("churn") ? "ok" : null;
    }

    @Override
    protected Operation newOperation(int worker) {
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        for (String scene : arguments) {
            if (scene.equals("waits")) {
                waits();
            } else if (scene.equals("busy")) {
                busy();
            } else {
                CountDownLatch started =
                        new CountDownLatch(Integer.parseInt(scene.substring("crowd=".length())));
                for (long i = started.getCount(); i > 0; i--) {
                    Thread.startVirtualThread(unchecked(() -> descend(10, () -> {
                        started.countDown();
                        for (;;) {
                            LockSupport.park();
                        }
                    })));
                }
                started.await();
            }
        }
        new Virtuals().serve(0);
    }
}
