import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Hashtable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/** The store's faults that make its threads wait. */
final class Waits {
    private static final String DATABASE = "jdbc:h2:mem:store;DB_CLOSE_DELAY=-1;INIT=CREATE ALIAS"
        + " IF NOT EXISTS SLEEP FOR 'java.lang.Thread.sleep(long)'";

    private Waits() {}

    static int askBackend(String port) throws IOException {
        try (Socket socket = new Socket(Served.LOOPBACK, Integer.parseInt(port))) {
            return socket.getInputStream().read();
        }
    }

    static Store.Step backend(String port) {
        return day -> askBackend(port);
    }

    static void loadOrders(DataSource pool, int millis) throws SQLException {
        try (Connection connection = pool.getConnection();
                Statement sql = connection.createStatement()) {
            sql.execute("CALL SLEEP(" + millis + ")");
        }
    }

    static Store.Step hikari(String size) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(DATABASE);
        pool.setMaximumPoolSize(Integer.parseInt(size));
        return day -> loadOrders(pool, 3);
    }

    static void loadCustomer(DataSource pool, int day) throws SQLException {
        Connection connection = pool.getConnection();
        if (day == 13) {
            return;
        }
        connection.close();
    }

    static Store.Step leak(String unused) {
        BasicDataSource pool = new BasicDataSource();
        pool.setUrl(DATABASE);
        return day -> loadCustomer(pool, day);
    }

    static int fetchPrice(ExecutorService pool, String port) throws Exception {
        return pool.submit(() -> askBackend(port)).get();
    }

    static Store.Step smallExecutor(String port) {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        return day -> fetchPrice(pool, port);
    }

    static synchronized void refreshToken(String port) throws IOException {
        askBackend(port);
    }

    static Store.Step lockedCall(String port) {
        return day -> refreshToken(port);
    }

    /** The loader gives null, which is never stored, so it runs for each request. */
    static void lookUpRate(Map<String, Object> cache, String port) {
        cache.computeIfAbsent("EUR", key -> {
            try {
                return askBackend(port) == 0 ? key : null;
            } catch (IOException failure) {
                throw new IllegalStateException(failure);
            }
        });
    }

    static Store.Step cacheLoader(String port) {
        Map<String, Object> cache = new ConcurrentHashMap<>();
        return day -> lookUpRate(cache, port);
    }

    static void compareBaskets(Hashtable<Integer, Integer> one, Hashtable<Integer, Integer> other) {
        Store.sink = one.equals(other);
    }

    static Store.Step baskets(String unused) {
        Hashtable<Integer, Integer> mine = new Hashtable<>(), yours = new Hashtable<>();
        for (int item = 0; item < 500; item++) {
            mine.put(item, 1);
            yours.put(item, 1);
        }
        return day -> compareBaskets(day % 2 == 0 ? mine : yours, day % 2 == 0 ? yours : mine);
    }

    static final class Session {
        synchronized void send(String port) throws IOException {
            askBackend(port);
        }
    }

    static Store.Step session(String port) {
        return day -> new Session().send(port);
    }
}
