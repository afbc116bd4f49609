import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/** The application that each web server runs: a page, and before it one step that may be a fault. */
abstract class Store extends Served {
    interface Step {
        void run(int day) throws Exception;
    }

    private static volatile Step step = day -> {};
    static volatile Object sink;

    static String page() throws IOException {
        int day = ThreadLocalRandom.current().nextInt(Requests.DAYS);
        try {
            step.run(day);
        } catch (Exception failure) {
            throw new IOException(failure);
        }
        String page = Shop.page(day);
        REQUESTS.increment();
        return page;
    }

    /** Calls `task` on a thread of its own, with a pause between two calls. */
    static void every(int millis, String name, Step task) {
        Thread thread = new Thread(() -> {
            try {
                for (int round = 0; ; round++) {
                    task.run(round);
                    Thread.sleep(millis);
                }
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    /** A fault is named after the static method that sets it up and returns its step. */
    @Override
    final void plant(String fault, String argument) throws Exception {
        String[] parts = fault.split("\\.");
        step = (Step) Class.forName(parts[0]).getDeclaredMethod(parts[1], String.class)
            .invoke(null, argument);
    }
}
