import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import java.util.regex.Pattern;
import javax.management.ObjectName;

/** Each argument names the work of one thread. */
public class Chores extends Workload {
    interface Readable {}

    interface Writable {}

    interface Seekable {}

    static class File implements Readable, Writable {}

    static class Pipe implements Readable, Writable {}

    static class Port implements Readable, Writable {}

    static class Disk implements Seekable {}

    static class Slow {
        static {
            while (sink != null) {
                sum();
            }
        }
    }

    static final Pattern WORDS = Pattern.compile("(\\w+\\s?){1,30}");
    static final Object[] ITEMS = new Object[1024];
    static final ByteBuffer DATA = ByteBuffer.allocateDirect(1 << 20);
    static final Logger LOG = Logger.getAnonymousLogger();
    static volatile Object sink = new Disk();
    static String[] chores;
    static Object[] kept;

    static boolean sum() {
        long total = 0;
        for (int i = 0; i < 300_000; i++) {
            total += i ^ total >> 3;
        }
        return total != 0;
    }

    static boolean read() {
        long total = 0;
        for (int at = 0; at < DATA.capacity(); at += 4) {
            total += DATA.getInt(at);
        }
        return total == 0;
    }

    static boolean match() {
        return !WORDS.matcher("abcdefghijkl!").matches(); // matches
    }

    static boolean log() {
        LOG.info("a line");
        return true;
    }

    static boolean lookUp() {
        try {
            return Class.forName("no.such.Codec") == null;
        } catch (ClassNotFoundException absent) {
            return true;
        }
    }

    static boolean checkBoth() {
        int count = 0;
        for (int i = 0; i < ITEMS.length; i++) {
            count += ITEMS[i] instanceof Readable ? 1 : 0;
            count += ITEMS[i ^ 1] instanceof Writable ? 1 : 0;
        }
        return count == 2 * ITEMS.length;
    }

    static boolean checkOne() {
        int count = 0;
        for (Object item : ITEMS) {
            count += item instanceof Readable ? 1 : 0;
        }
        return count == ITEMS.length;
    }

    static boolean checkAbsent() {
        int count = 0;
        for (Object item : ITEMS) {
            count += item instanceof Seekable ? 1 : 0;
        }
        return count == 0;
    }

    static boolean closeArena(Method open) throws Exception {
        ((AutoCloseable) open.invoke(null)).close();
        LockSupport.parkNanos(50_000);
        return true;
    }

    static boolean dumpThreads() {
        return ManagementFactory.getThreadMXBean().dumpAllThreads(true, true).length > 0;
    }

    /** With -all, the JVM does not collect first. */
    static boolean countObjects() throws Exception {
        return ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcClassHistogram",
            new Object[] {new String[] {"-all"}}, new String[] {String[].class.getName()}) != null;
    }

    static boolean rest(int depth) {
        if (depth == 0) {
            LockSupport.park();
        }
        return depth == 0 || rest(depth - 1);
    }

    @Override
    protected Operation newOperation(int worker) throws Exception {
        switch (chores[worker]) {
        case "sum": return Chores::sum;
        case "read": return Chores::read;
        case "match": return Chores::match;
        case "log": return Chores::log;
        case "look-up": return Chores::lookUp;
        case "initialise": return () -> Class.forName("Chores$Slow") != null;
        case "both": return Chores::checkBoth;
        case "one": return Chores::checkOne;
        case "absent": return Chores::checkAbsent;
        case "dump": return Chores::dumpThreads;
        case "count": return Chores::countObjects;
        case "rest": return () -> rest(300);
        default:
            Method open = Class.forName("java.lang.foreign.Arena").getMethod(chores[worker]);
            return () -> closeArena(open);
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < ITEMS.length; i++) {
            ITEMS[i] = i % 64 == 0 ? new Pipe() : i % 64 == 9 ? new Port() : new File();
        }
        LOG.setUseParentHandlers(false);
        LOG.addHandler(new StreamHandler(new java.io.FileOutputStream("/dev/null"), new SimpleFormatter()));
        chores = arguments;
        kept = new Object[Integer.getInteger("objects", 0)];
        java.util.Arrays.setAll(kept, i -> new Object());
        new Chores().serve(chores.length);
    }
}
