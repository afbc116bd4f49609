// SPDX-License-Identifier: MIT
import java.lang.management.ManagementFactory;
import java.util.concurrent.ThreadLocalRandom;

/**
 * `most` allocates three quarters of the bytes as byte[], and `rest` one quarter as long[].
 * Arguments: the threads, the bytes of each method's arrays, and the order of the calls: "random",
 * "strict" (the same few over and over) or "phases" (megabytes at a time, and `rest` is slow).
 *
 * <pre>
 * allocated   the workers' bytes, by ThreadMXBean
 * sizes A B   from now on
 * order NAME
 * work N      steps of arithmetic for each kilobyte
 * </pre>
 */
public class Allocators extends Workload {
    static final int HEADER = 16;
    static final byte[] SECRET = "contents-of-an-object".getBytes();
    static volatile int mostSize, restSize, work;
    static volatile String order;
    static int threads;

    static final class Turn implements Operation {
        Object kept;
        long ahead, noise;

        void most(int size) {
            byte[] made = new byte[size - HEADER];
            made[0] = SECRET[size % SECRET.length];
            kept = made;
        }

        void rest(int size) {
            kept = new long[(size - HEADER) / 8];
        }

        void think(long steps) {
            for (long i = 0; i < steps; i++) {
                noise = noise * 31 + (noise >>> 7) + i;
            }
        }

        @Override
        public boolean run() {
            int a = mostSize, b = restSize;
            boolean phases = order.equals("phases"), strict = order.equals("strict");
            ThreadLocalRandom random = ThreadLocalRandom.current();
            int slack = phases ? 8 << 20 : strict ? 0 : 8 * Math.min(a, b);
            for (long done = 0; done < 1 << 20; ) {
                long before = done;
                for (long to = slack == 0 ? 0 : random.nextInt(slack); ahead <= to; ahead += a) {
                    most(a);
                    done += a;
                }
                for (; ahead > 0; ahead -= 3L * b) {
                    rest(b);
                    think(phases ? b : 0);
                    done += b;
                }
                think((done - before) * work >> 10);
            }
            return true;
        }
    }

    @Override
    protected Operation newOperation(int worker) {
        return new Turn();
    }

    @Override
    protected String command(String name, String[] arguments) {
        switch (name) {
        case "allocated":
            long total = 0;
            for (int i = 0; i < threads; i++) {
                total += ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean())
                        .getThreadAllocatedBytes(worker(i).getId());
            }
            return Long.toString(total);
        case "sizes":
            mostSize = Integer.parseInt(arguments[0]);
            restSize = Integer.parseInt(arguments[1]);
            return "ok";
        case "order":
            order = arguments[0];
            return "ok";
        case "work":
            work = Integer.parseInt(arguments[0]);
            return "ok";
        default:
            return null;
        }
    }

    public static void main(String[] arguments) throws Exception {
        threads = Integer.parseInt(arguments[0]);
        mostSize = Integer.parseInt(arguments[1]);
        restSize = Integer.parseInt(arguments[2]);
        order = arguments[3];
        new Allocators().serve(threads);
    }
}
