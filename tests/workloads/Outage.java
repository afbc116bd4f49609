/**
 * Forty workers that share a lock and mostly sleep. Between the commands "jam" and "calm", whoever has
 * the lock computes for long in `audit`. After "crowd" they do not sleep, and hold it briefly.
 */
public class Outage extends Workload {
    private static final Object LEDGER = new Object();
    private static volatile boolean jammed, crowded;
    private static long sink;

    static void audit() {
        long value = sink;
        for (int i = 0; i < (crowded ? 300_000 : 50_000_000); i++) {
            value = value * 31 + (value >>> 7) + i;
        }
        sink = value;
    }

    static void serveQuickly() {
        long value = sink;
        for (int i = 0; i < 200_000; i++) {
            value = value * 31 + (value >>> 7) + i;
        }
        sink = value;
    }

    @Override
    protected Operation newOperation(int worker) {
        return () -> {
            synchronized (LEDGER) {
                if (jammed) {
                    audit();
                }
            }
            serveQuickly();
            if (!crowded) {
                Thread.sleep(100);
            }
            return true;
        };
    }

    @Override
    protected String command(String name, String[] arguments) {
        crowded = name.equals("crowd");
        jammed = !name.equals("calm");
        return "ok";
    }

    public static void main(String[] arguments) throws Exception {
        new Outage().serve(40);
    }
}
