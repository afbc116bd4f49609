import java.io.DataInputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * Code for `fix` and `record --exact`. The argument names what the one worker does.
 *
 * <pre>
 * start    from now on, the calls of "stale" and "stale-inlined" meet only one class, "idle" works,
 *          and "hang" holds up any pause
 * pollute  shows every class to the call of "stale-inlined", from another caller
 * traced   whether the latest exception of "null" had a stack trace
 * fill N   compiles N more copies of a class, and keeps them loaded; with "warm" after
 *          the number, it goes on calling them all meanwhile
 * </pre>
 */
public class Faults extends Workload {
    static int sink;

    private final String fault;

    private Faults(String fault) {
        this.fault = fault;
    }

    interface Shape {
        int sides();
    }

    static final class Triangle implements Shape {
        public int sides() {
            return 3;
        }
    }

    static final class Square implements Shape {
        public int sides() {
            return 4;
        }
    }

    static final class Pentagon implements Shape {
        public int sides() {
            return 5;
        }
    }

    static final class Hexagon implements Shape {
        public int sides() {
            return 6;
        }
    }

    static final Shape[] KINDS = {new Triangle(), new Square(), new Pentagon(), new Hexagon()};
    static final Shape[] MIXED = new Shape[1000], ALIKE = new Shape[1000];
    static volatile Shape[] shapes = MIXED;

    static int sum(Shape[] all) {
        int sum = 0;
        for (Shape shape : all) {
            sum += shape.sides();
        }
        return sum;
    }

    static int sidesOf(Shape shape) {
        return shape.sides();
    }

    static int sumInlined(Shape[] all) {
        int sum = 0;
        for (Shape shape : all) {
            sum += sidesOf(shape);
        }
        return sum;
    }

    static final String[] NAMES = {"one", null};
    static volatile Throwable latest;

    static int length(int index) {
        return lengthOf(NAMES[index]);
    }

    static int lengthOf(String name) {
        return name.length();
    }

    /** Inlines a method that throws, but not for this caller. */
    static boolean measureOne() {
        return lengthOf("one") + sink != sink;
    }

    static boolean measureNames() {
        int sum = 0;
        for (int i = 0; i < 100; i++) {
            try {
                sum += length(i & 1);
            } catch (NullPointerException expected) {
                latest = expected;
            }
        }
        return sum == 150;
    }

    /** As Troubles.huge. Compiled without fast throws, it is slower than interpreted. */
    static boolean hugeWithNull(int x) {
        try {
            for (int i = 0; i < 100; i++) {
                x = x * 31 + i;
            }
            x += NAMES[1].length();
        } catch (NullPointerException expected) {
            x++;
        }
        try { x++; } finally { try { x++; } finally { try { x++; } finally { try { x++; } finally {
        try { x++; } finally { try { x++; } finally { try { x++; } finally { try { x++; } finally {
            sink = (x * 1001 + 1002) ^ (x * 1003 + 1004) ^ (x * 1005 + 1006);
        } } } } } } } }
        return true;
    }

    static boolean isNumber(String text) {
        try {
            return Integer.parseInt(text) >= 0;
        } catch (NumberFormatException expected) {
            return false;
        }
    }

    // The same loop three times, so their costs are as their lengths.
    static int first(int x) {
        for (int i = 0; i < 600; i++) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }

    static int second(int x) {
        for (int i = 0; i < 300; i++) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }

    static int third(int x) {
        for (int i = 0; i < 100; i++) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }

    static boolean threeLoops() {
        sink = third(second(first(sink + 1)));
        return true;
    }

    /** Never returns, so it runs only in bodies for its loop. */
    static boolean endless() {
        for (int x = 1; ; x++) {
            sink = x = x * 31 + (x >>> 7);
        }
    }

    /** Where the JVM leaves out safepoints in counted loops, it has none. */
    static boolean spin(int length) {
        int x = sink;
        for (int i = 0; i < length; i++) {
            for (int j = 0; j < length; j++) {
                x = x * 31 + (x >>> 7);
            }
        }
        sink = x;
        return true;
    }

    public static class Filler implements IntUnaryOperator {
        @Override
        public int applyAsInt(int x) {
            return new StringBuilder().append(x).append('.').append(x >> 1).reverse().length();
        }
    }

    static final List<IntUnaryOperator> FILLERS = new ArrayList<>();

    private static void fill(int copies, boolean warm) throws Exception {
        InputStream file = Faults.class.getResourceAsStream("Faults$Filler.class");
        byte[] bytes = new byte[file.available()];
        new DataInputStream(file).readFully(bytes);
        for (int i = 0; i < copies; i++) {
            Class<?> copy = new ClassLoader(null) {
                Class<?> define() {
                    return defineClass(null, bytes, 0, bytes.length);
                }
            }.define();
            IntUnaryOperator filler = (IntUnaryOperator) copy.getConstructor().newInstance();
            FILLERS.add(filler);
            for (int call = 0; call < 600; call++) {
                sink += filler.applyAsInt(call);
            }
            for (int j = 0; warm && j < FILLERS.size(); j++) {
                sink += FILLERS.get(j).applyAsInt(j);
            }
        }
    }

    @Override
    protected Operation newOperation(int worker) {
        switch (fault) {
        case "stale":
            return () -> sum(shapes) % 500 == 0;
        case "stale-inlined":
            return () -> sumInlined(shapes) % 500 == 0;
        case "null":
            return Faults::measureNames;
        case "null-and-not":
            return () -> measureNames() && measureOne();
        case "huge-null":
            return () -> hugeWithNull(sink);
        case "huge-null-until-start":
            return () -> shapes == ALIKE ? threeLoops() : hugeWithNull(sink);
        case "parse":
            return () -> !isNumber("many");
        case "loops":
            return Faults::threeLoops;
        case "endless":
            return Faults::endless;
        case "hang":
            return () -> spin(shapes == ALIKE ? 1 << 30 : 50);
        case "idle":
            return () -> {
                if (shapes == ALIKE) {
                    return threeLoops();
                }
                Thread.sleep(100);
                return true;
            };
        default:
            throw new IllegalArgumentException(fault);
        }
    }

    @Override
    protected String command(String name, String[] arguments) throws Exception {
        switch (name) {
        case "start":
            shapes = ALIKE;
            return "ok";
        case "pollute":
            for (int i = 0; i < 1_000_000; i++) {
                sink += sidesOf(KINDS[i % KINDS.length]);
            }
            return "ok";
        case "traced":
            return String.valueOf(latest != null && latest.getStackTrace().length > 0);
        case "fill":
            fill(Integer.parseInt(arguments[0]), arguments.length > 1);
            return "ok";
        default:
            return null;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Arrays.setAll(MIXED, i -> KINDS[i % KINDS.length]);
        Arrays.fill(ALIKE, KINDS[1]);
        if (arguments.length > 1) {
            shapes = ALIKE; // as if the other classes had a call of their own
        }
        new Faults(arguments[0]).serve(1);
    }
}
