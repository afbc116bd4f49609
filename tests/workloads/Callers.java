import java.lang.reflect.Method;
import java.util.Random;

/**
 * Two callers with equal frames take turns at one recursion. Nothing on the stack in between tells
 * them apart, but each has its own innermost method, which it chooses through a static field.
 * That needs -XX:-UseTypeProfile, or the optimiser calls each of those from a place of its own.
 *
 * <p>The arguments are the depth, and "virtual" for a virtual thread that yields at the bottom.
 *
 * <pre>
 * share PERCENT   of the turns that go to the left caller (60)
 * </pre>
 */
public class Callers extends Workload {
    static final Random TURNS = new Random(1);
    static volatile int share = 60;
    static volatile long sink;
    static boolean yields;
    static int depth, turn; // a local would show in the registers that each frame saves
    static Runnable leaf;

    static class Left implements Runnable {
        public void run() {
            long x = sink | 1;
            for (int i = 0; i < 500_000; i++) {
                x ^= x << 13 ^ x >>> 7;
            }
            sink = x;
        }
    }

    static class Right implements Runnable {
        public void run() {
            long x = sink | 1;
            for (int i = 0; i < 500_000; i++) {
                x ^= x << 13 ^ x >>> 7;
            }
            sink = x;
        }
    }

    static final Runnable LEFT = new Left(), RIGHT = new Right();

    static void descend(int levels) {
        if (levels > 1) {
            descend(levels - 1);
        } else {
            bottom();
        }
        sink++;
    }

    static void bottom() {
        if (yields) {
            Thread.yield();
        }
        leaf.run();
    }

    static void left() {
        leaf = LEFT;
        descend(depth);
    }

    static void right() {
        leaf = RIGHT;
        descend(depth);
    }

    static void turns() {
        for (turn = 0; turn < 500; turn++) {
            if (TURNS.nextInt(100) < share) {
                left();
            } else {
                right();
            }
        }
    }

    @Override
    protected String command(String name, String[] arguments) {
        if (!name.equals("share")) {
            return null;
        }
        share = Integer.parseInt(arguments[0]);
        return "ok";
    }

    @Override
    protected Operation newOperation(int index) throws Exception {
        Runnable task = Callers::turns;
        Method start = yields ? Thread.class.getMethod("startVirtualThread", Runnable.class) : null;
        return () -> {
            if (yields) {
                ((Thread) start.invoke(null, task)).join();
            } else {
                task.run();
            }
            return true;
        };
    }

    public static void main(String[] arguments) throws Exception {
        depth = Integer.parseInt(arguments[0]);
        yields = arguments.length > 1 && arguments[1].equals("virtual");
        new Callers().serve(1);
    }
}
