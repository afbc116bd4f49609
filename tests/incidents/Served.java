import java.util.concurrent.atomic.LongAdder;

/** A server whose load comes from another process. Its operations are the requests it has served. */
public abstract class Served extends Workload {
    static final String LOOPBACK = "127.0.0.1";
    static final LongAdder REQUESTS = new LongAdder();

    int port;

    /** Starts a fault. `argument` is a port or a path, if the fault needs one. */
    abstract void plant(String fault, String argument) throws Exception;

    @Override
    protected final Operation newOperation(int worker) {
        throw new UnsupportedOperationException();
    }

    @Override
    protected final long operations() {
        return REQUESTS.sum();
    }

    @Override
    protected final String command(String name, String[] arguments) throws Exception {
        if (name.equals("plant")) {
            plant(arguments[0], arguments.length > 1 ? arguments[1] : null);
        }
        return name.equals("plant") || name.equals("port") ? "" + port : null;
    }
}
