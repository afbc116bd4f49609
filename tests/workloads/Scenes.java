import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.concurrent.CountDownLatch;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Stacks whose shapes are known. One worker plays the scene that the second argument names.
 *
 * <pre>
 * scene NAME [NUMBER]   answers once the worker has played the new scene
 * load PATH             loads a JNI library built from scenes.c
 * rename NAME           renames the worker
 * </pre>
 */
public class Scenes extends Workload {
    static volatile long sink;
    static volatile Object kept;
    static int unit;
    private volatile Runnable scene;

    interface Play {
        void play() throws Throwable;
    }

    static long spin(int steps) {
        long x = sink | 1;
        for (int i = 0; i < steps; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x;
    }

    static void sixty() {
        sink = spin(6 * unit);
    }

    static void thirty() {
        sink = spin(3 * unit);
    }

    static void ten() {
        sink = spin(unit);
    }

    /** Rounds differ in length, so that they cannot fall into step with a sampler's period. */
    static void split() {
        unit = 1000 + (unit * 37 + 11) % 1009;
        sixty();
        thirty();
        ten();
    }

    static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            bottom();
        }
        sink++;
    }

    static void bottom() {
        sink = spin(1_000_000);
    }

    // Tiny methods, so that most samples fall in prologues, epilogues, stubs and adapters.

    interface Shape {
        long area(long a, long b, long c, long d, long e, long f, long g, double h);
    }

    static class Square implements Shape {
        public long area(long a, long b, long c, long d, long e, long f, long g, double h) {
            return interpreted(a, b, c, d, e, f, g, h);
        }
    }

    static class Circle implements Shape {
        public synchronized long area(
                long a, long b, long c, long d, long e, long f, long g, double h) {
            return a + g;
        }
    }

    static class Wedge implements Shape {
        public long area(long a, long b, long c, long d, long e, long f, long g, double h) {
            return (long) Math.log(h) + a;
        }
    }

    static final Shape[] SHAPES = {new Square(), new Circle(), new Wedge()};

    /** The tests keep the compilers away from this one. */
    static long interpreted(long a, long b, long c, long d, long e, long f, long g, double h) {
        long first = a + b, second = c + d;
        return compiled(first, second, c, d, e, f, g, h);
    }

    static long compiled(long a, long b, long c, long d, long e, long f, long g, double h) {
        return a + g;
    }

    static void calls() {
        long total = 0;
        for (int i = 0; i < 3000; i++) {
            total += SHAPES[i % 3].area(i, 2, 3, 4, 5, 6, 7, i + 1.5);
        }
        sink = total;
    }

    // Two native methods in turn, whose frames are built in the same place.
    static void natives() {
        for (int i = 0; i < 1000; i++) {
            sink += SHAPES.getClass().hashCode();
        }
    }

    static final RuntimeException FAILURE = new RuntimeException();

    static void thrower(int depth) {
        if (depth == 0) {
            throw FAILURE;
        }
        thrower(depth - 1);
    }

    static void exceptions() {
        for (int i = 0; i < 100; i++) {
            try {
                thrower(i % 5);
            } catch (RuntimeException expected) {
                sink++;
            }
        }
    }

    static MethodHandle handle;
    static Method reflected;

    static long target(long value) {
        return spin(3) + value;
    }

    static void handles() throws Throwable {
        if (handle == null) {
            MethodType type = MethodType.methodType(long.class, long.class);
            handle = MethodHandles.lookup().findStatic(Scenes.class, "target", type);
            reflected = Scenes.class.getDeclaredMethod("target", long.class);
        }
        for (long i = 0; i < 1000; i++) {
            sink = (long) handle.invokeExact(i) + (Long) reflected.invoke(null, i);
        }
    }

    // Intrinsics and the vDSO, each under a method of its own.

    static final byte[] FROM = new byte[1 << 15], TO = new byte[1 << 15];
    static final BigInteger BIG = BigInteger.ONE.shiftLeft(2000).subtract(BigInteger.TEN);
    static final BigInteger BIGGER = BIG.shiftLeft(64).add(BIG);
    static MessageDigest sha;
    static Cipher aes;

    static void copy(int length) {
        System.arraycopy(FROM, 0, TO, 0, length);
    }

    static void multiply() {
        kept = BIG.multiply(BIGGER);
    }

    static void digest() {
        sha.update(FROM, 0, 1024);
    }

    static void encrypt() throws Exception {
        aes.update(FROM, 0, 1024, TO);
    }

    static void checksum() {
        CRC32 crc = new CRC32();
        crc.update(FROM, 0, 1 << 14);
        sink = crc.getValue();
    }

    static void clock() {
        for (int i = 0; i < 20; i++) {
            sink = System.nanoTime();
        }
    }

    static void intrinsics() throws Exception {
        if (sha == null) {
            sha = MessageDigest.getInstance("SHA-256");
            aes = Cipher.getInstance("AES/CBC/NoPadding");
            byte[] key = new byte[16];
            aes.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key, "AES"), new IvParameterSpec(key));
        }
        for (int i = 0; i < 20; i++) {
            copy(FROM.length - i);
            multiply();
            digest();
            encrypt();
            checksum();
            clock();
        }
    }

    static native void outer();

    static native void inner();

    static void callback() {
        sink = spin(20_000);
        inner();
    }

    static void kernel() throws Exception {
        try (InputStream zeros = new FileInputStream("/dev/zero")) {
            for (int i = 0; i < 100; i++) {
                sink = zeros.read(TO, 0, 8000);
            }
        }
    }

    static void garbage() {
        Object[] tree = new Object[100_000];
        for (int i = 0; i < tree.length; i++) {
            tree[i] = new Object[] {i > 0 ? tree[i / 2] : null};
        }
        kept = tree;
        System.gc();
    }

    // Classes that come and go. Each one spins under the caller that has its parity.

    public static class Guest0 implements Runnable {
        public void run() {
            long x = System.nanoTime() | 1;
            for (int i = 0; i < 2000; i++) {
                x ^= x << 13 ^ x >>> 7;
            }
            if (x == 0) {
                Thread.yield();
            }
        }
    }

    static int guests;

    static void even(Runnable guest) {
        guest.run();
    }

    static void odd(Runnable guest) {
        guest.run();
    }

    static void unloading() throws Exception {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (InputStream in = Scenes.class.getResourceAsStream("Scenes$Guest0.class")) {
            for (int next; (next = in.read()) >= 0; ) {
                file.write(next);
            }
        }
        int number = guests++ % 10;
        byte[] bytes =
                file.toString("ISO-8859-1").replace("Guest0", "Guest" + number).getBytes("ISO-8859-1");
        Class<?> loaded = new ClassLoader(null) {
            Class<?> define() {
                return defineClass(null, bytes, 0, bytes.length);
            }
        }.define();
        Runnable guest = (Runnable) loaded.getConstructor().newInstance();
        for (long end = System.nanoTime() + 150_000_000; System.nanoTime() < end; ) {
            if (number % 2 == 0) {
                even(guest);
            } else {
                odd(guest);
            }
        }
        guest = null;
        loaded = null;
        System.gc();
        Thread.sleep(30); // so that its last samples are read from freed memory
    }

    // A compiled frame that is invalidated while its callee runs.

    static class Base {
        int value() {
            return 1;
        }
    }

    static class Intruder extends Base {
        int value() {
            return 2;
        }
    }

    static Base base = new Base();
    static int visits;

    static void victim() throws Exception {
        sink += base.value();
        invalidate();
        sink += base.value();
    }

    static void invalidate() throws Exception {
        if (++visits == 100_000) {
            Class.forName("Scenes$Intruder");
            System.out.println("invalidated");
            while (true) {
                bottom();
            }
        }
    }

    static void fresh() {
        sink = spin(300_000);
    }

    static void resumed() {
        sink = spin(300_000);
    }

    static void visit(int depth) {
        if (depth > 0) {
            visit(depth - 1);
            return;
        }
        fresh();
        Thread.yield();
        resumed();
    }

    static void virtual() throws Exception {
        Runnable task = () -> visit(200);
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread) start.invoke(null, task)).join();
    }

    private static Play named(String name, int number) {
        switch (name) {
        case "idle": return () -> Thread.sleep(5);
        case "split": return Scenes::split;
        case "deep": return () -> descend(number);
        case "calls": return Scenes::calls;
        case "natives": return Scenes::natives;
        case "exceptions": return Scenes::exceptions;
        case "handles": return Scenes::handles;
        case "intrinsics": return Scenes::intrinsics;
        case "jni": return Scenes::outer;
        case "kernel": return Scenes::kernel;
        case "garbage": return Scenes::garbage;
        case "unloading": return Scenes::unloading;
        case "deoptimised": return Scenes::victim;
        case "virtual": return Scenes::virtual;
        default: throw new IllegalArgumentException(name);
        }
    }

    private CountDownLatch start(String name, int number) {
        Play play = named(name, number);
        CountDownLatch played = new CountDownLatch(1);
        scene = () -> {
            try {
                play.play();
            } catch (Throwable failure) {
                throw new AssertionError(failure);
            } finally {
                played.countDown();
            }
        };
        return played;
    }

    @Override
    protected String command(String name, String[] arguments) throws Exception {
        switch (name) {
        case "scene":
            start(arguments[0], arguments.length > 1 ? Integer.parseInt(arguments[1]) : 0).await();
            return "ok";
        case "load":
            System.load(arguments[0]);
            return "ok";
        case "rename":
            worker(0).setName(String.join(" ", arguments));
            return "ok";
        default:
            return null;
        }
    }

    @Override
    protected Operation newOperation(int index) {
        return () -> {
            scene.run();
            return true;
        };
    }

    public static void main(String[] arguments) throws Exception {
        Scenes scenes = new Scenes();
        scenes.start(arguments.length > 1 ? arguments[1] : "idle", 150);
        scenes.serve(1);
    }
}
