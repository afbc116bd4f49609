/**
 * One worker whose branches, cases and receivers have known shares. Each operation calls each of
 * the methods below 100 times. Tests find a line by the tag in its comment.
 */
public class KnownCounts extends Workload {
    interface Shape {
        int sides();
    }

    static class Triangle implements Shape {
        public int sides() {
            return 3;
        }
    }

    static class Square implements Shape {
        public int sides() {
            return 4;
        }
    }

    static class Pentagon implements Shape {
        public int sides() {
            return 5;
        }
    }

    static final Shape[] TWO = new Shape[100]; // 75 triangles and 25 squares
    static final Shape[] THREE = new Shape[100]; // 50 triangles, 30 squares and 20 pentagons

    static {
        for (int i = 0; i < 100; i++) {
            TWO[i] = i % 4 == 0 ? new Square() : new Triangle();
            THREE[i] = i < 50 ? new Triangle() : i < 80 ? new Square() : new Pentagon();
        }
    }

    static int branch(int i) {
        if (i % 10 < 3) { // [branch]
            return 1; // [rare]
        }
        return 2; // [common]
    }

    static int dense(int i) {
        switch (i % 10 - 1) { // [dense]
        case -1:
            return 1; // [first case]
        case 0:
            return 2;
        case 1:
        case 2:
            return 3;
        default:
            return 4;
        }
    }

    static int sparse(int i) {
        switch (i % 4 * (i % 2) * 1000) {
        case -70000:
            return 1;
        case 0:
            return 2;
        case 3000:
            return 3;
        default:
            return 4;
        }
    }

    static int two(Shape shape) {
        return shape.sides(); // [two]
    }

    static int three(Shape shape) {
        return shape.sides();
    }

    static int cast(Object object) {
        Shape shape = (Shape) object; // [cast]
        return shape == null ? 0 : 1;
    }

    static int round() {
        int sum = 0;
        for (int i = 0; i < 100; i++) {
            sum += branch(i) + dense(i) + sparse(i) + two(TWO[i]) + three(THREE[i]) + cast(TWO[i]);
        }
        return sum;
    }

    static int surprise(int i) {
        if (i < 0) { // [surprise]
            return -i;
        }
        return i;
    }

    /** Stores a triangle 3 times in 4, and finds the same shape there 1 time in 5. */
    static int references(Shape[] shapes, Shape[] slot, int i) {
        slot[0] = shapes[i % 100]; // [store]
        if (slot[0] == shapes[i % 20]) { // [same]
            return 1; // [is same]
        }
        return 0; // [is other]
    }

    static int seldom(int i) {
        return i + 1;
    }

    static int neverCalled() {
        return 0;
    }

    @Override
    protected Operation newOperation(int worker) {
        return () -> round() == 170 + 330 + 275 + 325 + 370 + 100;
    }

    /** "surprise VALUE TIMES" calls that method, as do "seldom" and "references". */
    @Override
    protected String command(String name, String[] arguments) {
        int value = Integer.parseInt(arguments[0]), sum = 0;
        for (int i = Integer.parseInt(arguments[1]); i > 0; i--) {
            if (name.equals("references")) {
                sum += references(TWO, new Shape[1], value * i);
            } else {
                sum += name.equals("seldom") ? seldom(value) : surprise(value);
            }
        }
        return Integer.toString(sum);
    }

    public static void main(String[] arguments) throws Exception {
        new KnownCounts().serve(1);
    }
}
