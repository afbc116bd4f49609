import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * Methods to trace, whose calls log their own times. Its workers, by default none, call tiny.
 *
 * <pre>
 * warm METHOD COUNT               quick calls that take every path but the surprise
 * run METHOD COUNT THREADS KIND   calls on new threads, "platform" or "virtual"; answers the log
 * surprise                        one logged call of handle that deoptimises it
 * rush COUNT THREADS NANOS        each thread calls rushed without a break. So many of its calls
 *                                 take that long, and as many a third of it; answers their log
 * time COUNT                      the nanoseconds that one of so many calls of tiny takes
 * </pre>
 */
public final class Traced extends Workload {
    static final long SLOW = 4_000_000;
    static final RuntimeException FAILURE = new RuntimeException();
    static final Map<String, Integer> PRICES = new HashMap<>();
    static volatile long sink;

    /** The true start lies between before and entered, and the end between left and after. */
    static final class Call {
        long before, entered, left, after;
        long spin, sleep;
        boolean fail, surprise;
        int number;
        List<Call> log;
        final ReentrantLock lock = new ReentrantLock();

        Call next(int number) {
            Call call = new Call();
            call.number = number;
            call.log = log;
            call.spin = number % 10 == 3 ? spin : 0;
            call.sleep = number % 10 == 6 ? sleep : 0;
            call.fail = number % 4 == 2;
            log.add(call);
            return call;
        }
    }

    abstract static class Shape {
        abstract int area();
    }

    static native void outside();

    static int twin(int value) {
        return value;
    }

    static int twin(String value) {
        return value.length();
    }

    static long tiny(long value) {
        return value * 31 + 7;
    }

    static long rushed(Call call, long value) {
        if (call != null) {
            call.entered = System.nanoTime();
            dawdle(call);
            call.left = System.nanoTime();
        }
        return value * 31 + 7;
    }

    static List<Call> rush(int count, long slow) {
        List<Call> log = new ArrayList<>();
        long value = 0;
        for (int number = 0; number < 2 * count; number++) {
            for (long end = System.nanoTime() + slow / 4 + number % 7 * slow / 70; System.nanoTime() < end; ) {
                for (int i = 0; i < 100; i++) {
                    value = rushed(null, value);
                }
            }
            Call call = new Call();
            long length = number % 2 == 0 ? slow : slow / 3;
            call.spin = number % 4 < 2 ? length : 0;
            call.sleep = length - call.spin;
            log.add(call);
            call.before = System.nanoTime();
            value = rushed(call, value);
            call.after = System.nanoTime();
        }
        sink = value;
        return log;
    }

    static void dawdle(Call call) {
        for (long end = System.nanoTime() + call.spin; System.nanoTime() < end; ) {
            sink++;
        }
        if (call.sleep > 0) {
            LockSupport.parkNanos(call.sleep);
        }
    }

    static int leave(Call call, int result) {
        call.left = System.nanoTime();
        if (call.fail) {
            throw FAILURE;
        }
        return result;
    }

    /** Of the size of an ordinary request handler, which C2 does not inline. */
    static int handle(Call call) {
        call.entered = System.nanoTime();
        int number = call.number;
        String path = "/cart/" + number % 7 + "/items?count=" + number % 5 + "&gift=" + number % 2;
        Map<String, String> query = new HashMap<>();
        for (String pair : path.substring(path.indexOf('?') + 1).split("&")) {
            int equals = pair.indexOf('=');
            query.put(pair.substring(0, equals), pair.substring(equals + 1));
        }
        int count = Integer.parseInt(query.get("count"));
        int total = 0;
        for (int i = 0; i < count; i++) {
            total += PRICES.getOrDefault("item" + i, 10);
        }
        if (query.get("gift").equals("1")) {
            total += 5;
        }
        if (call.surprise) {
            total = twin(path);
        }
        dawdle(call);
        StringBuilder reply = new StringBuilder("HTTP/1.1 ");
        reply.append(count == 0 ? 204 : 200).append("\r\nContent-Type: application/json\r\n\r\n");
        reply.append("{\"cart\":").append(number % 7).append(",\"count\":").append(count);
        reply.append(",\"gift\":").append(query.get("gift")).append(",\"total\":").append(total);
        reply.append(",\"tax\":").append(total / 5).append(",\"path\":\"").append(path).append("\"}");
        return leave(call, reply.length());
    }

    /** C1 gives each of these returns an exit of its own. */
    static int manyExits(Call call) {
        call.entered = System.nanoTime();
        dawdle(call);
        switch (call.number % 5) {
        case 0:
            return leave(call, 10);
        case 1:
            return leave(call, 11);
        case 2:
            return leave(call, 12);
        case 3:
            return leave(call, 13);
        default:
            return leave(call, 14);
        }
    }

    /** Once the lock's methods are inlined, each exit checks the reserved stack. */
    static int locked(Call call) {
        call.entered = System.nanoTime();
        call.lock.lock();
        try {
            dawdle(call);
        } finally {
            call.lock.unlock();
        }
        return leave(call, 1);
    }

    /** Up to three levels deep, with inner calls that are slow or throw in turn. */
    static int recurse(Call call, int depth) {
        call.entered = System.nanoTime();
        for (int i = 0; depth > 0 && i < 2; i++) {
            Call inner = call.log.get(0).next(call.number * 3 + i);
            inner.before = System.nanoTime();
            try {
                recurse(inner, depth - 1);
            } catch (RuntimeException expected) {
                sink++;
            }
            inner.after = System.nanoTime();
        }
        dawdle(call);
        return leave(call, depth);
    }

    static void dispatch(String method, Call call) {
        call.before = System.nanoTime();
        try {
            if (method.equals("handle")) {
                handle(call);
            } else if (method.equals("manyExits")) {
                manyExits(call);
            } else if (method.equals("locked")) {
                locked(call);
            } else {
                recurse(call, call.number % 3);
            }
        } catch (RuntimeException expected) {
            sink++;
        }
        call.after = System.nanoTime();
    }

    /** The first of the log is no call, but says how long the slow ones take. */
    static List<Call> calls(String method, int count, long slow) {
        Call model = new Call();
        model.spin = model.sleep = slow;
        model.log = new ArrayList<>();
        model.log.add(model);
        for (int number = 0; number < count; number++) {
            dispatch(method, model.next(number));
        }
        return model.log.subList(1, model.log.size());
    }

    static String describe(List<Call> log) {
        StringBuilder text = new StringBuilder();
        for (Call call : log) {
            text.append(String.format("%s,%d,%d,%d,%d,%d,%d,%d ", Thread.currentThread().getName(),
                    call.before, call.entered, call.left, call.after, call.spin, call.sleep,
                    call.fail ? 1 : 0));
        }
        return text.toString();
    }

    static ThreadFactory factory(String kind) throws Exception {
        if (kind.equals("platform")) {
            return Thread::new;
        }
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory)
                Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    /** The threads stay, since a tracer that is slow to read a report needs them for their names. */
    static String run(Supplier<List<Call>> work, int threads, String kind) throws Exception {
        StringBuffer log = new StringBuffer();
        CountDownLatch done = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            Thread thread = factory(kind).newThread(() -> {
                log.append(describe(work.get()));
                done.countDown();
                while (true) {
                    LockSupport.park();
                }
            });
            thread.setName("request-" + i);
            thread.start();
        }
        done.await();
        return log.toString();
    }

    static long callTiny(long value, int count) {
        for (int i = 0; i < count; i++) {
            value = tiny(value);
        }
        return value;
    }

    @Override
    protected Operation newOperation(int worker) {
        return () -> callTiny(worker, 100) != 0;
    }

    @Override
    protected String command(String name, String[] words) throws Exception {
        switch (name) {
        case "warm":
            return "ok " + calls(words[0], Integer.parseInt(words[1]), 2000).size();
        case "run":
            return run(() -> calls(words[0], Integer.parseInt(words[1]), SLOW),
                    Integer.parseInt(words[2]), words[3]);
        case "rush":
            return run(() -> rush(Integer.parseInt(words[0]), Long.parseLong(words[2])),
                    Integer.parseInt(words[1]), "platform");
        case "surprise":
            Call call = new Call();
            call.surprise = true;
            call.spin = SLOW;
            dispatch("handle", call);
            return "ok";
        case "time":
            int count = Integer.parseInt(words[0]);
            long start = System.nanoTime();
            sink = callTiny(start, count);
            return Double.toString((double) (System.nanoTime() - start) / count);
        default:
            return null;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Class.forName("Traced$Shape");
        new Traced().serve(arguments.length > 0 ? Integer.parseInt(arguments[0]) : 0);
    }
}
