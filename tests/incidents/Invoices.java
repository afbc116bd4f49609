import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;

/**
 * Workers that each number an invoice in H2 and charge for it before they commit. Each has its own
 * counter's row, until `plant` makes them share one.
 */
public class Invoices extends Workload {
    private volatile boolean oneCounter;

    Invoices() throws SQLException {
        try (Statement sql = Accounts.connect().createStatement()) {
            sql.execute("CREATE TABLE counters(id INT PRIMARY KEY, last BIGINT)"
                + " AS SELECT x, 0 FROM SYSTEM_RANGE(0, 99)");
        }
    }

    static void takeNumber(Connection db, int counter) throws SQLException {
        Accounts.change(db, "UPDATE counters SET last = last + 1 WHERE id = ?", counter);
    }

    static void chargeCard() throws InterruptedException {
        Thread.sleep(10);
    }

    @Override
    protected Operation newOperation(int worker) throws SQLException {
        Connection db = Accounts.connect();
        db.setAutoCommit(false);
        return () -> {
            takeNumber(db, oneCounter ? 0 : worker);
            chargeCard();
            db.commit();
            return true;
        };
    }

    @Override
    protected String command(String name, String[] arguments) {
        oneCounter |= name.equals("plant");
        return name.equals("plant") ? "ok" : null;
    }

    public static void main(String[] arguments) throws Exception {
        new Invoices().serve(arguments);
    }
}
