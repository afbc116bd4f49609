import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import javax.management.JMException;
import javax.management.ObjectName;

/** The broker with a million entries on its heap. `plant` starts a monitor of that heap. */
public class WatchedBroker extends Broker {
    private final Map<Integer, String> delivered = new HashMap<>();

    WatchedBroker(File data) throws Exception {
        super(data);
        for (int id = 0; id < 1_000_000; id++) {
            delivered.put(id, "message " + id);
        }
    }

    /** With -all the heap is walked in a pause, but not collected. */
    static Object sampleHeap() throws JMException {
        return ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcClassHistogram",
            new Object[] {new String[] {"-all"}}, new String[] {String[].class.getName()});
    }

    @Override
    void plant(String fault, String millis) {
        Store.every(Integer.parseInt(millis), "heap-monitor", round -> Store.sink = sampleHeap());
    }

    public static void main(String[] arguments) throws Exception {
        new WatchedBroker(new File(arguments[0])).serve(0);
    }
}
