import java.util.Arrays;
import java.util.Collections;
import java.util.Random;

/**
 * Inlined code in which the truth is known. One worker runs the case that the first argument names.
 *
 * <pre>
 * roomy   from now on no builder of "cold" grows, and one that does is a wrong result
 * </pre>
 */
public class Inlining extends Workload {
    static volatile int room = 1, steps = 1000;
    static volatile long sink;
    static Object kept;

    /** The code that lets a builder grow is compiled while it is hot, and stays. */
    static boolean spell(int number, int room) {
        StringBuilder word = new StringBuilder(room);
        for (int i = 0; i < 4; i++, number = number * 31 + 7) {
            word.append((char) ('a' + (number >>> 3) % 26));
        }
        kept = word.toString();
        return room == 1 || word.capacity() == room;
    }

    static boolean cold() {
        boolean right = true;
        for (int i = 0, size = room; i < 1000; i++) {
            right &= spell(i, size);
        }
        return right;
    }

    static long sixty(long x, int steps) {
        for (int i = 6 * steps; i > 0; i--) x = x * 31 ^ x >>> 7;
        return x;
    }

    static long thirty(long x, int steps) {
        for (int i = 3 * steps; i > 0; i--) x = x * 31 ^ x >>> 7;
        return x;
    }

    static long ten(long x, int steps) {
        for (int i = steps; i > 0; i--) x = x * 31 ^ x >>> 7;
        return x;
    }

    static boolean loops() {
        int count = steps = 1000 + (steps * 37 + 11) % 1009;
        sink = ten(thirty(sixty(sink, count), count), count);
        return true;
    }

    /** It is quick, and its range check is the only thing in the loop that the VM has a record of. */
    static int lookUp(int[] table, long x) {
        return table[(int) (x >>> 58)];
    }

    static long mix(long x) {
        x = x * x + 1 ^ x >>> 7;
        x = x * x + 3 ^ x >>> 9;
        x = x * x + 5 ^ x >>> 11;
        return x * x + 7 ^ x >>> 13;
    }

    static int[] table = new int[64];

    static boolean turns() {
        long x = sink;
        int[] values = table;
        for (int i = 0; i < 1000; i++) x = mix(x) + lookUp(values, x);
        sink = x;
        return true;
    }

    static final class Link {
        Link next;
        int marks;
    }

    /** A ring in random order, too large for the nearer caches. */
    static Link ring() {
        Link[] links = new Link[1 << 20];
        Arrays.setAll(links, i -> new Link());
        Collections.shuffle(Arrays.asList(links), new Random(1));
        for (int i = 0; i < links.length; i++) links[i].next = links[(i + 1) % links.length];
        return links[0];
    }

    static Link place, counter = new Link();

    static Link follow(Link link) {
        return link.next;
    }

    static void tally(Link link) {
        link.marks++;
    }

    /** Nearly all the time is that of one load, the last instruction of its method. */
    static boolean misses() {
        Link link = place;
        for (int i = 0; i < 100; i++) {
            link = follow(link);
            tally(counter);
        }
        place = link;
        return true;
    }

    static void fence(long x) {
        sink = x;
    }

    /** Likewise, of one barrier. */
    static boolean fences() {
        for (int i = 0; i < 100; i++) {
            fence(i);
            tally(counter);
        }
        return true;
    }

    /** Likewise, where a jump around the barrier comes to the same place. */
    static boolean joins() {
        for (int i = 0, count = steps / 10; i < count; i++) {
            if (i % 8 != room) fence(i);
            tally(counter);
        }
        return true;
    }

    static boolean own() {
        long x = sink;
        for (int i = steps; i > 0; i--) x = x * 31 ^ x >>> 7;
        sink = x;
        return true;
    }

    static String text(char filler, String end) {
        char[] start = new char[2000];
        Arrays.fill(start, filler);
        return new String(start) + end;
    }

    static String one = text('a', "bc"), other = text('a', "bd"), needle = "abc";
    static Object[] objects = {one, other};
    static CharSequence[] texts = {one, other};

    /** The compilers' code for these keeps values on the stack. */
    static boolean pushes() {
        for (int i = 0; i < 200; i++) System.arraycopy(texts, 0, objects, 0, 1 + i % 2);
        return one.compareTo(other) < 0 && one.indexOf(needle) == 1999;
    }

    private final String name;

    Inlining(String name) {
        this.name = name;
    }

    @Override
    protected Operation newOperation(int worker) {
        switch (name) {
        case "cold": return Inlining::cold;
        case "loops": return Inlining::loops;
        case "turns": return Inlining::turns;
        case "misses": place = ring(); return Inlining::misses;
        case "fences": return Inlining::fences;
        case "joins": return Inlining::joins;
        case "own": return Inlining::own;
        case "pushes": return Inlining::pushes;
        default: throw new IllegalArgumentException(name);
        }
    }

    @Override
    protected String command(String command, String[] arguments) {
        if (!command.equals("roomy")) return null;
        room = 4;
        return "ok";
    }

    public static void main(String[] arguments) throws Exception {
        new Inlining(arguments[0]).serve(1);
    }
}
