// SPDX-License-Identifier: MIT
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.zip.Deflater;

/**
 * Keeps the collector busy, or threads waiting for it, in the way that its argument names: "rate",
 * "direct" or "critical". After "mend" it does the same work without that.
 */
public class Shortages extends Workload {
    static volatile boolean mended;
    static String kind;
    static Object kept;
    static final Object[] recent = new Object[100_000];

    static final class Order {
        long id, price, count;
    }

    static void takeOrders() {
        for (int i = 0; i < recent.length; i++) {
            if (!mended) {
                recent[i] = new Order();
            }
        }
    }

    static void send() {
        kept = mended && kept != null ? kept : ByteBuffer.allocateDirect(1 << 20);
    }

    static void compress(byte[] input, byte[] output) {
        Deflater deflater = new Deflater(9);
        deflater.setInput(input, 0, mended ? 0 : input.length);
        deflater.deflate(output);
        deflater.end();
    }

    static void serve() {
        for (int i = 0; i < 1000 && !mended; i++) {
            kept = new byte[100];
        }
    }

    @Override
    protected Operation newOperation(int worker) {
        byte[] input = new byte[worker == 1 ? 8 << 20 : 0], output = new byte[input.length];
        Random random = new Random(1);
        for (int i = 0; i < input.length; i++) {
            input[i] = (byte) random.nextInt(16);
        }
        return () -> {
            if (kind.equals("rate")) {
                takeOrders();
            } else if (kind.equals("direct")) {
                send();
            } else if (worker == 1) {
                compress(input, output);
            } else {
                serve();
            }
            return true;
        };
    }

    @Override
    protected String command(String name, String[] arguments) {
        mended |= name.equals("mend");
        return mended ? "ok" : null;
    }

    public static void main(String[] arguments) throws Exception {
        kind = arguments[0];
        new Shortages().serve(kind.equals("critical") ? 2 : 1);
    }
}
