import java.io.File;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.TransportConnector;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.broker.region.policy.VMPendingQueueMessageStoragePolicy;

/** An ActiveMQ broker with flow control, and its store in the directory that the argument names. */
public class Broker extends Served {
    Broker(File data) throws Exception {
        PolicyEntry policy = new PolicyEntry();
        policy.setMemoryLimit(4 << 20);
        policy.setPendingQueuePolicy(new VMPendingQueueMessageStoragePolicy());
        PolicyMap policies = new PolicyMap();
        policies.setDefaultEntry(policy);
        BrokerService broker = new BrokerService();
        broker.setDestinationPolicy(policies);
        broker.setDataDirectoryFile(data);
        broker.setUseJmx(false);
        TransportConnector connector = broker.addConnector("tcp://" + LOOPBACK + ":0");
        broker.start();
        port = connector.getServer().getSocketAddress().getPort();
    }

    @Override
    void plant(String fault, String argument) {
        throw new UnsupportedOperationException();
    }

    public static void main(String[] arguments) throws Exception {
        new Broker(new File(arguments[0])).serve(0);
    }
}
