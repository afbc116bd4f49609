/**
 * One hot call, whose receivers can be changed. The arguments are "interface", "virtual" or
 * "both", and the receivers: a letter from A to G for each, which are taken in turn.
 *
 * <pre>
 * meet LETTERS  from now on, the call meets those
 * </pre>
 */
public class Calls extends Workload {
    interface Sided {
        int sides();
    }

    interface Flat {
        int faces();
    }

    abstract static class Shape implements Sided, Flat {
        abstract int corners();

        public int faces() { return 1; }
    }

    static class A extends Shape {
        public int sides() { return 3; }
        int corners() { return 3; }
    }

    static class B extends Shape {
        public int sides() { return 4; }
        int corners() { return 4; }
    }

    static class C extends Shape {
        public int sides() { return 5; }
        int corners() { return 5; }
    }

    static class D extends Shape {
        public int sides() { return 6; }
        int corners() { return 6; }
    }

    static class E extends Shape {
        public int sides() { return 7; }
        int corners() { return 7; }
    }

    static class F extends Shape {
        public int sides() { return 8; }
        int corners() { return 8; }
    }

    /** Its methods are short, but not quick: the call is next to nothing of their cost. */
    static class G extends Shape {
        int seed;

        public int sides() {
            for (int i = 0; i < 500; i++) {
                seed = seed * seed + i;
            }
            return 9;
        }

        int corners() { return sides(); }
        public int faces() { return 2; }
    }

    static final Shape[] KINDS = {new A(), new B(), new C(), new D(), new E(), new F(), new G()};
    static volatile Shape[] shapes;

    private final String kind;

    private Calls(String kind) {
        this.kind = kind;
    }

    static int sumSides(Sided[] all) {
        int sum = 0;
        for (Sided shape : all) {
            sum += shape.sides(); // interface
        }
        return sum;
    }

    static int sumCorners(Shape[] all) {
        int sum = 0;
        for (Shape shape : all) {
            sum += shape.corners(); // virtual
        }
        return sum;
    }

    /** OpenJ9 remembers one interface for each class, so these calls have to search. */
    static int sumBoth(Object[] all) {
        int sum = 0;
        for (Object shape : all) {
            sum += ((Sided) shape).sides() + ((Flat) shape).faces(); // both
        }
        return sum;
    }

    static void meet(String letters) {
        Shape[] all = new Shape[1200];
        for (int i = 0; i < all.length; i++) {
            all[i] = KINDS[letters.charAt(i % letters.length()) - 'A'];
        }
        shapes = all;
    }

    @Override
    protected Operation newOperation(int worker) {
        switch (kind) {
        case "interface":
            return () -> sumSides(shapes) >= 3600;
        case "virtual":
            return () -> sumCorners(shapes) >= 3600;
        default:
            return () -> sumBoth(shapes) >= 3600;
        }
    }

    @Override
    protected String command(String name, String[] arguments) throws Exception {
        if (!name.equals("meet")) {
            return null;
        }
        meet(arguments[0]);
        return "ok";
    }

    public static void main(String[] arguments) throws Exception {
        meet(arguments[1]);
        new Calls(arguments[0]).serve(1);
    }
}
