import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ResourceLeakDetector;

/** The store's fault with Netty's buffers. */
final class Frames {
    private Frames() {}

    static void encodePrices(int day) {
        ByteBuf frame = ByteBufAllocator.DEFAULT.buffer();
        try {
            for (int order = 0; order < Requests.ORDERS; order++) {
                frame.writeInt(Requests.price(day, order));
            }
        } finally {
            frame.release();
        }
    }

    /** The encoding is cheap, but the detector records a Throwable at each use of a buffer. */
    static Store.Step paranoid(String unused) {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        return Frames::encodePrices;
    }
}
