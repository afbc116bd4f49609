import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.MessageProducer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * Each worker sends to one queue, which has one consumer. The arguments: workers, port, and perhaps
 * "persistent". The workers keep in step with the consumer until `plant` makes that slow.
 */
public class BrokerClient extends Workload {
    private final ActiveMQConnectionFactory factory;
    private final Semaphore window = new Semaphore(200);
    private final boolean persistent;
    private volatile boolean slow;

    BrokerClient(String port, boolean persistent) throws JMSException {
        this.persistent = persistent;
        factory = new ActiveMQConnectionFactory("tcp://" + Served.LOOPBACK + ":" + port);
        Session session = newSession();
        session.createConsumer(session.createQueue("orders")).setMessageListener(message -> {
            if (slow) {
                LockSupport.parkNanos(5_000_000);
            }
            window.release();
        });
    }

    private Session newSession() throws JMSException {
        Connection connection = factory.createConnection();
        connection.start();
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    @Override
    protected Operation newOperation(int worker) throws JMSException {
        Session session = newSession();
        MessageProducer producer = session.createProducer(session.createQueue("orders"));
        producer.setDeliveryMode(persistent ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
        String text = Shop.page(worker);
        return () -> {
            if (!slow) {
                window.acquire();
            }
            producer.send(session.createTextMessage(text));
            return true;
        };
    }

    @Override
    protected String command(String name, String[] arguments) {
        slow |= name.equals("plant");
        return name.equals("plant") ? "ok" : null;
    }

    public static void main(String[] arguments) throws Exception {
        new BrokerClient(arguments[1], arguments.length > 2).serve(arguments);
    }
}
