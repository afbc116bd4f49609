import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One worker that computes 20% of the time, sleeps 30%, reads a loopback socket 10% and waits for a
 * lock 40%. The thread `peer` answers it and holds the lock. Beside them are an idle pool, a thread
 * on a latch and some sleepers.
 *
 * <p>Arguments: the milliseconds of one sleep; `monitor` or `lock`; `sleeps` or `spins`, which the
 * peer does while it holds the lock; and the number of sleepers. The command `times` gives the
 * nanoseconds that the worker has spent in each phase by its own clock.
 */
public class Phases extends Workload {
    static final class Ledger {}

    final Ledger ledger = new Ledger();
    final ReentrantLock lock = new ReentrantLock();
    final AtomicLongArray times = new AtomicLongArray(4);
    int millis;
    boolean usesMonitor, spins;
    InputStream in;
    OutputStream out;
    long last, entries;

    long tenths(int count) {
        return millis * 1_000_000L * count / 3;
    }

    static void spin(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {}
    }

    void compute() {
        spin(tenths(2));
    }

    void sleep() throws Exception {
        Thread.sleep(millis);
    }

    boolean read() throws Exception {
        out.write(1);
        return in.read() == 1;
    }

    void enter() {
        if (usesMonitor) {
            synchronized (ledger) {
                entries++;
            }
        } else {
            lock.lock();
            lock.unlock();
        }
    }

    void lap(int phase) {
        long now = System.nanoTime();
        times.addAndGet(phase, now - last);
        last = now;
    }

    boolean cycle() throws Exception {
        last = System.nanoTime();
        compute();
        lap(0);
        sleep();
        lap(1);
        boolean answered = read();
        lap(2);
        enter();
        lap(3);
        return answered;
    }

    void hold(OutputStream reply) throws Exception {
        reply.write(1);
        if (spins) {
            spin(tenths(4));
        } else {
            LockSupport.parkNanos(tenths(4));
        }
    }

    void answer(Socket socket) throws Exception {
        socket.setTcpNoDelay(true);
        while (socket.getInputStream().read() == 1) {
            LockSupport.parkNanos(tenths(1));
            if (usesMonitor) {
                synchronized (ledger) {
                    hold(socket.getOutputStream());
                }
            } else {
                lock.lock();
                hold(socket.getOutputStream());
                lock.unlock();
            }
        }
    }

    interface Job {
        void run() throws Exception;
    }

    static void start(String name, Job job) {
        Thread thread = new Thread(null, () -> {
            try {
                job.run();
            } catch (Exception failure) {
                failure.printStackTrace();
            }
        }, name, 256 << 10);
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    protected Operation newOperation(int worker) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
            client.setTcpNoDelay(true);
            in = client.getInputStream();
            out = client.getOutputStream();
            Socket accepted = server.accept();
            start("peer", () -> answer(accepted));
        }
        return this::cycle;
    }

    @Override
    protected String command(String name, String[] arguments) {
        return name.equals("times") ? times.toString() : null;
    }

    public static void main(String[] arguments) throws Exception {
        Phases phases = new Phases();
        phases.millis = Integer.parseInt(arguments[0]);
        phases.usesMonitor = arguments[1].equals("monitor");
        phases.spins = arguments[2].equals("spins");
        for (int i = Integer.parseInt(arguments[3]); i > 0; i--) {
            start("sleeper", () -> Thread.sleep(Long.MAX_VALUE));
        }
        start("latched", () -> new CountDownLatch(1).await());
        ExecutorService pool = Executors.newFixedThreadPool(20);
        for (int i = 0; i < 20; i++) {
            pool.execute(() -> {});
        }
        phases.serve(1);
    }
}
