import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLIntegrityConstraintViolationException;
import java.sql.Statement;

/** Workers that look up and update accounts in one H2 database, until `plant` starts a fault. */
public class Accounts extends Workload {
    static final int ACCOUNTS = 20_000;

    private final Connection shared = connect();
    private volatile String fault = "";

    Accounts() throws SQLException {
        execute("CREATE TABLE accounts(id INT PRIMARY KEY, mail VARCHAR, visits INT) AS SELECT x,"
            + " 'user' || x, 0 FROM SYSTEM_RANGE(0, " + ACCOUNTS + ")");
        execute("CREATE INDEX by_mail ON accounts(mail)");
    }

    static Connection connect() throws SQLException {
        return DriverManager.getConnection("jdbc:h2:mem:accounts;LOCK_TIMEOUT=60000");
    }

    private void execute(String text) throws SQLException {
        try (Statement sql = shared.createStatement()) {
            sql.execute(text);
        }
    }

    static int findByMail(Connection db, int id) throws SQLException {
        try (PreparedStatement query = db.prepareStatement("SELECT id FROM accounts WHERE mail = ?")) {
            query.setString(1, "user" + id);
            try (ResultSet rows = query.executeQuery()) {
                return rows.next() ? rows.getInt(1) : -1;
            }
        }
    }

    static void change(Connection db, String text, int id) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(text)) {
            statement.setInt(1, id);
            statement.executeUpdate();
        }
    }

    static void register(Connection db, int id) throws SQLException {
        try {
            change(db, "INSERT INTO accounts VALUES(?, 'new', 0)", id);
        } catch (SQLIntegrityConstraintViolationException known) {
            return;
        }
    }

    @Override
    protected Operation newOperation(int worker) throws SQLException {
        Connection own = connect();
        int[] last = {worker * 977};
        return () -> {
            int id = last[0] = (last[0] + 7919) % ACCOUNTS;
            Connection db = fault.equals("shared") ? shared : own;
            if (fault.equals("duplicates")) {
                register(db, id);
            }
            if (id % 10 == 0) {
                change(db, "UPDATE accounts SET visits = visits + 1 WHERE id = ?", id);
            }
            return findByMail(db, id) == id;
        };
    }

    @Override
    protected String command(String name, String[] arguments) throws SQLException {
        if (!name.equals("plant")) {
            return null;
        }
        fault = arguments[0];
        if (fault.equals("no-index")) {
            execute("DROP INDEX by_mail");
        } else if (fault.equals("leak")) {
            Pauses.fillHeap(Integer.parseInt(arguments[1]));
        }
        return "ok";
    }

    public static void main(String[] arguments) throws Exception {
        new Accounts().serve(arguments);
    }
}
