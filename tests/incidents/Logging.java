import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import org.apache.logging.log4j.Logger;
import org.apache.logging.log4j.core.config.Configurator;

/** The store's faults with Log4j. */
final class Logging {
    private Logging() {}

    private static Logger logger(String file, String pattern) throws Exception {
        Path configuration = Files.write(Paths.get("log4j2.properties"), Arrays.asList(
            "appender.out.type=File", "appender.out.name=out", "appender.out.fileName=" + file,
            "appender.out.layout.type=PatternLayout", "appender.out.layout.pattern=" + pattern,
            "rootLogger.level=info", "rootLogger.appenderRef.out.ref=out"));
        return Configurator.initialize("store", configuration.toString()).getLogger("orders");
    }

    static void audit(Logger log, int day, int lines) {
        for (int order = 0; order < lines; order++) {
            log.info("Order {} of day {} was shown to a customer", order, day);
        }
    }

    static Store.Step to(String file) throws Exception {
        Logger log = logger(file, "%d %p [%t] %m%n");
        return day -> audit(log, day, 1);
    }

    static Store.Step withLines(String file) throws Exception {
        Logger log = logger(file, "%d %p %C.%M:%L %m%n");
        return day -> audit(log, day, 20);
    }
}
