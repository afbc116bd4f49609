import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Runs an operation over and over on threads named worker-0, worker-1 and so on. Prints "ready" once
 * they all run, then answers each line of standard input with one line, and exits at its end.
 *
 * <pre>
 * ops      the operations done, System.nanoTime() and the number of wrong results
 * pause    answers once every worker waits between two operations
 * resume
 * gc       a full collection
 * quit
 * </pre>
 */
public abstract class Workload {
    public interface Operation {
        /** Returns whether the result was the known answer. */
        boolean run() throws Exception;
    }

    /** Makes the operation of one worker. Called on the main thread, before "ready". */
    protected abstract Operation newOperation(int worker) throws Exception;

    /** Answers a command of the workload's own; null if there is none of that name. */
    protected String command(String name, String[] arguments) throws Exception {
        return null;
    }

    protected final Thread worker(int index) {
        return workers.get(index);
    }

    private final List<Worker> workers = new ArrayList<>();
    private final AtomicLong wrong = new AtomicLong();
    private final Semaphore running = new Semaphore(0);
    private volatile boolean paused;
    private int waiting;

    /** The first argument is the number of workers, by default two. */
    public final void serve(String[] arguments) throws Exception {
        serve(arguments.length > 0 ? Integer.parseInt(arguments[0]) : 2);
    }

    public final void serve(int threads) throws Exception {
        for (int i = 0; i < threads; i++) {
            workers.add(new Worker(i, newOperation(i)));
        }
        for (Worker worker : workers) {
            worker.start();
        }
        running.acquire(threads);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null && !line.equals("quit"); ) {
            String[] words = line.split(" ");
            try {
                System.out.println(answer(words[0], Arrays.copyOfRange(words, 1, words.length)));
            } catch (Exception failure) {
                failure.printStackTrace();
                System.out.println("error: " + failure.getClass().getName());
            }
        }
        System.exit(wrong.get() == 0 ? 0 : 1);
    }

    private String answer(String name, String[] arguments) throws Exception {
        switch (name) {
        case "ops":
            return operations() + " " + System.nanoTime() + " " + wrong.get();
        case "pause":
        case "resume":
            setPaused(name.equals("pause"));
            return "ok";
        case "gc":
            System.gc();
            return "ok";
        default:
            String answer = command(name, arguments);
            return answer != null ? answer : "error: no such command";
        }
    }

    protected long operations() {
        long total = 0;
        for (Worker worker : workers) {
            total += worker.done.get(Worker.SLOT);
        }
        return total;
    }

    private synchronized void setPaused(boolean value) throws InterruptedException {
        paused = value;
        notifyAll();
        while (paused && waiting < workers.size()) {
            wait();
        }
    }

    private synchronized void waitWhilePaused() throws InterruptedException {
        if (++waiting == workers.size()) {
            notifyAll();
        }
        while (paused) {
            wait();
        }
        waiting--;
    }

    private final class Worker extends Thread {
        // The count lies amid unused slots, so that it shares no cache line with another thread's.
        static final int SLOT = 16;
        final AtomicLongArray done = new AtomicLongArray(2 * SLOT);
        final Operation operation;

        Worker(int index, Operation operation) {
            super("worker-" + index);
            this.operation = operation;
            setDaemon(true);
        }

        @Override
        public void run() {
            running.release();
            for (long count = 1; ; count++) {
                try {
                    if (paused) {
                        waitWhilePaused();
                    }
                    if (!operation.run()) {
                        throw new AssertionError("not the known answer");
                    }
                } catch (Throwable failure) {
                    if (wrong.getAndIncrement() == 0) {
                        System.err.println("WRONG RESULT in operation " + count);
                        failure.printStackTrace();
                    }
                }
                done.lazySet(SLOT, count);
            }
        }
    }
}
