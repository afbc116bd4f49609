import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.FileAppender;
import java.io.File;
import java.net.InetSocketAddress;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;
import org.slf4j.LoggerFactory;

/** A ZooKeeper server with its data in the directory that the argument names. */
public class Keeper extends Served {
    private final LoggerContext logs = (LoggerContext) LoggerFactory.getILoggerFactory();
    private final Logger root = logs.getLogger(Logger.ROOT_LOGGER_NAME);

    Keeper(File data) throws Exception {
        logToFile();
        ServerCnxnFactory factory =
            ServerCnxnFactory.createFactory(new InetSocketAddress(LOOPBACK, 0), 100);
        factory.startup(new ZooKeeperServer(data, data, 2000));
        port = factory.getLocalPort();
    }

    private void logToFile() {
        logs.reset();
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setContext(logs);
        encoder.setPattern("%d %-5p [%t:%C{1}@%L] - %m%n");
        encoder.start();
        FileAppender<ILoggingEvent> appender = new FileAppender<>();
        appender.setContext(logs);
        appender.setFile("zookeeper.log");
        appender.setEncoder(encoder);
        appender.start();
        root.addAppender(appender);
        root.setLevel(Level.INFO);
    }

    @Override
    void plant(String fault, String level) {
        root.setLevel(Level.valueOf(level));
    }

    public static void main(String[] arguments) throws Exception {
        new Keeper(new File(arguments[0])).serve(0);
    }
}
