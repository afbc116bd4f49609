import java.lang.reflect.Method;
import java.util.List;

/**
 * A wide aggregate on Apache Spark, which generates one huge method for it. Spark's jars are given
 * at run time, so it is called by reflection. One operation is the query, over 200,000 rows.
 */
public class Spark extends Workload {
    static final int ROWS = 200_000, TERMS = Integer.getInteger("terms", 90);

    static Object call(Object target, String name, Object... arguments) throws Exception {
        Class<?>[] types = new Class<?>[arguments.length];
        java.util.Arrays.setAll(types, i -> arguments[i].getClass());
        Class<?> type = target instanceof Class ? (Class<?>) target : target.getClass();
        Method method = type.getMethod(name, types);
        return method.invoke(target, arguments);
    }

    static long expected() {
        long sum = 0;
        for (long id = 0; id < ROWS; id++) {
            for (int term = 1; term <= TERMS; term++) {
                sum += (id & term) > term / 2 ? id + term : term;
            }
        }
        return sum;
    }

    static String query() {
        StringBuilder columns = new StringBuilder(), total = new StringBuilder("0");
        for (int term = 1; term <= TERMS; term++) {
            columns.append(term > 1 ? ", " : "").append(String.format(
                "IF((id & %d) > %d, id + %d, %d) AS c%d", term, term / 2, term, term, term));
            total.append(" + c").append(term);
        }
        return "SELECT SUM(" + total + ") FROM (SELECT " + columns + " FROM RANGE(" + ROWS + "))";
    }

    @Override
    protected Operation newOperation(int worker) throws Exception {
        Object builder = call(Class.forName("org.apache.spark.sql.SparkSession"), "builder");
        call(builder, "master", "local[1]");
        call(builder, "config", "spark.ui.enabled", "false");
        call(builder, "config", "spark.driver.host", "127.0.0.1");
        call(builder, "config", "spark.driver.bindAddress", "127.0.0.1");
        call(builder, "config", "spark.sql.adaptive.enabled", "false");
        call(builder, "config", "spark.log.level", "ERROR");
        Object rows = call(call(builder, "getOrCreate"), "sql", query());
        long expected = expected();
        return () -> {
            Object row = ((List<?>) call(rows, "collectAsList")).get(0);
            return call(row, "toString").equals("[" + expected + "]");
        };
    }

    public static void main(String[] arguments) throws Exception {
        new Spark().serve(1);
    }
}
