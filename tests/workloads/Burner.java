import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/** Uses the milliseconds of CPU time of its first argument, runs the rest as a command, and exits. */
public class Burner {
    static volatile long sink;

    static void burn() {
        long value = sink;
        for (int i = 0; i < 100_000; i++) {
            value = value * 31 + (value >> 7) + i;
        }
        sink = value;
    }

    public static void main(String[] arguments) throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1_000_000;
        while (threads.getCurrentThreadCpuTime() < end) {
            burn();
        }
        if (arguments.length > 1) {
            String[] command = Arrays.copyOfRange(arguments, 1, arguments.length);
            System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
        }
    }
}
