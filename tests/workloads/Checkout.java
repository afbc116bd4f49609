import java.util.ArrayList;
import java.util.List;

/** The service in the manual's examples. It computes, allocates, and sleeps with a lock held. */
public class Checkout extends Workload {
    private final Ledger ledger = new Ledger();

    @Override
    protected Operation newOperation(int worker) {
        return () -> {
            Cart cart = new Cart();
            long total = 0;
            for (int i = 0; i < 100; i++) {
                cart.add(i);
                total = cart.total();
            }
            ledger.book();
            return total == 4950;
        };
    }

    public static void main(String[] arguments) throws Exception {
        new Checkout().serve(arguments);
    }
}

class Cart {
    private final List<int[]> items = new ArrayList<>();

    void add(int price) {
        int[] item = new int[256];
        item[0] = price;
        items.add(item);
    }

    long total() {
        long total = 0;
        for (int[] item : items) {
            total += item[0];
        }
        return total;
    }
}

class Ledger {
    private int entries;

    synchronized void book() throws InterruptedException {
        Thread.sleep(++entries % 500 == 0 ? 20 : 1);
    }
}
