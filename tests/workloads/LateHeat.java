import java.lang.management.ManagementFactory;

/**
 * A method that is used lightly at first, and that a new caller makes hot later. The optimiser
 * removes an allocation only if it inlines `discount`, which it decides by the profile of `price`.
 *
 * <pre>
 * early N BULK  calls `price` N times; with BULK "true", on the path to `discount`
 * hot N         calls `orders` N times, always on that path; answers the CPU time in nanoseconds
 * </pre>
 */
public class LateHeat extends Workload {
    static volatile long sink;

    static final class Line {
        int units;
        int cents;
    }

    // Each is too long to be inlined by C1, or by C2 at a call that seems cold.
    static long discount(Line line) {
        long total = (long) line.units * line.cents;
        return total - (total >> 3) + (line.units & 3) - (line.cents & 1) + (line.units ^ line.cents);
    }

    static long price(int x, boolean bulk) {
        Line line = new Line();
        line.units = x & 15;
        line.cents = x * 7 + 3;
        return bulk ? discount(line) : (long) line.units * line.cents;
    }

    static long orders(int first) {
        return price(first, true) + price(first + 1, true) + price(first + 2, true);
    }

    static void batch() {
        long sum = 0;
        for (int i = 0; i < 100; i++) {
            sum += orders(i);
        }
        sink = sum;
    }

    @Override
    protected String command(String name, String[] arguments) {
        if (!name.equals("early") && !name.equals("hot")) {
            return null;
        }
        int count = Integer.parseInt(arguments[0]);
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        if (name.equals("early")) {
            boolean bulk = Boolean.parseBoolean(arguments[1]);
            for (int i = 0; i < count; i++) {
                sink = price(i, bulk);
            }
        } else {
            for (int i = 0; i < count; i += 100) {
                batch();
            }
        }
        return Long.toString(ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
    }

    @Override
    protected Operation newOperation(int worker) {
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        new LateHeat().serve(0);
    }
}
