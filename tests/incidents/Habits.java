import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The store's faults that come from a careless use of the JDK. */
final class Habits {
    private static final int RATES = 500;

    private Habits() {}

    static int quoteShipping(ExecutorService pool, int day) {
        return CompletableFuture.supplyAsync(() -> Requests.price(day, 1), pool).join();
    }

    static int quoteBasket(ExecutorService pool, int day) {
        return CompletableFuture.supplyAsync(() -> quoteShipping(pool, day), pool).join();
    }

    /** Once outer tasks hold every thread, no inner one can run. */
    static Store.Step nestedTasks(String unused) {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        return day -> Store.sink = quoteBasket(pool, day);
    }

    static long readRates(String file) throws IOException {
        try (DataInputStream rates = new DataInputStream(new FileInputStream(file))) {
            long sum = 0;
            for (int i = 0; i < RATES; i++) {
                sum += rates.readInt();
            }
            return sum;
        }
    }

    static Store.Step unbuffered(String unused) throws IOException {
        Files.write(Paths.get("rates"), new byte[RATES * Integer.BYTES]);
        return day -> Store.sink = readRates("rates");
    }

    /** Its finaliser is a safety net for callers that forget to close it. */
    static final class Cursor implements AutoCloseable {
        private final byte[] row = new byte[200];
        private volatile boolean closed;

        @Override
        public void close() {
            closed = true;
        }

        @Override
        protected void finalize() {
            if (!closed) {
                System.err.println("a cursor was left open");
            }
        }
    }

    static void openCursors() {
        for (int order = 0; order < Requests.ORDERS; order++) {
            try (Cursor cursor = new Cursor()) {
                Store.sink = cursor.row;
            }
        }
    }

    static Store.Step finalisers(String unused) {
        return day -> openCursors();
    }
}
