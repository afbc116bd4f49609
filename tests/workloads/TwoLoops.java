/** Two loops with no call or safepoint in them, so that the VM keeps no record of them once inlined. */
public class TwoLoops extends Workload {
    static volatile long sink = 1;

    static long mix(long value) {
        for (int i = 0; i < 900; i++) {
            value = value * 31 + (value >> 7);
        }
        return value;
    }

    static long shuffle(long value) {
        for (int i = 0; i < 900; i++) {
            value ^= (value << 13) + i;
        }
        return value;
    }

    static boolean both() {
        sink = shuffle(mix(sink));
        return true;
    }

    @Override
    protected Operation newOperation(int worker) {
        return TwoLoops::both;
    }

    public static void main(String[] arguments) throws Exception {
        new TwoLoops().serve(arguments);
    }
}
