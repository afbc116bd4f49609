import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** Each worker writes a node and reads it back nine times. The arguments: workers, port. */
public class KeeperClient extends Workload {
    private final String server;

    KeeperClient(String port) {
        server = Served.LOOPBACK + ":" + port;
    }

    @Override
    protected Operation newOperation(int worker) throws Exception {
        ZooKeeper keeper = new ZooKeeper(server, 30_000, event -> {});
        String node = keeper.create("/node", null, ZooDefs.Ids.OPEN_ACL_UNSAFE,
            CreateMode.EPHEMERAL_SEQUENTIAL);
        byte[] data = new byte[100];
        return () -> {
            data[0]++;
            keeper.setData(node, data, -1);
            boolean same = true;
            for (int i = 0; i < 9; i++) {
                same &= keeper.getData(node, false, null)[0] == data[0];
            }
            return same;
        };
    }

    public static void main(String[] arguments) throws Exception {
        new KeeperClient(arguments[1]).serve(arguments);
    }
}
