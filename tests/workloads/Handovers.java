import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Locks that change hands all the time, always in one order, while the collector moves them. Threads
 * share locks only with those of the same initial. From JDK 21, those of "v" are virtual.
 */
public class Handovers extends Workload {
    static final class Monitor {}

    @SuppressWarnings("serial")
    static final class Guard extends java.util.concurrent.locks.AbstractQueuedSynchronizer {
        @Override
        protected boolean tryAcquire(int unused) {
            if (!compareAndSetState(0, 1)) {
                return false;
            }
            setExclusiveOwnerThread(Thread.currentThread());
            return true;
        }

        @Override
        protected boolean tryRelease(int unused) {
            setExclusiveOwnerThread(null);
            setState(0);
            return true;
        }
    }

    static final class Team implements Runnable {
        volatile Object[] locks;

        void hold(Object[] locks, int index) {
            if (index == locks.length) {
                sink = new byte[20_000];
                LockSupport.parkNanos(20_000);
            } else if (ThreadLocalRandom.current().nextBoolean()) {
                hold(locks, index + 1);
            } else if (locks[index] instanceof Guard) {
                ((Guard) locks[index]).acquire(1);
                hold(locks, index + 1);
                ((Guard) locks[index]).release(1);
            } else {
                synchronized (locks[index]) {
                    hold(locks, index + 1);
                }
            }
        }

        @Override
        public void run() {
            for (int round = 0; ; round++) {
                if (round % 100 == 0) { // young objects are the ones that move
                    locks = new Object[] {new Monitor(), new Guard(), new Monitor()};
                }
                hold(locks, 0);
            }
        }
    }

    static volatile Object sink;

    static Thread virtualIfPossible(Runnable task) throws Exception {
        if (System.getProperty("java.specification.version").matches("9|1.*|20")) {
            return new Thread(task);
        }
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (Thread) Class.forName("java.lang.Thread$Builder")
                .getMethod("unstarted", Runnable.class).invoke(builder, task);
    }

    @Override
    protected Operation newOperation(int worker) {
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        for (String initial : "a b v".split(" ")) {
            Team team = new Team();
            for (int i = 0; i < 4; i++) {
                Thread thread = initial.equals("v") ? virtualIfPossible(team) : new Thread(team);
                thread.setName(initial + i);
                thread.setDaemon(true);
                thread.start();
            }
        }
        new Handovers().serve(0);
    }
}
