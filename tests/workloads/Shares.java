// SPDX-License-Identifier: MIT
import java.util.function.LongUnaryOperator;

/**
 * Three methods that do the same work at the rates 50 : 30 : N, each called through a lambda. With N
 * at 20 `price` has 20% of the time, and at 27 it has 25.2%.
 *
 * <p>Arguments: the threads, N, and how many other lambdas to make first, which renames these.
 */
public class Shares extends Workload {
    static final int UNIT = 1000;
    static volatile Runnable unused;

    final LongUnaryOperator[] steps;

    Shares(int priceUnits) {
        steps =
                new LongUnaryOperator[] {
                    x -> parse(x, 50 * UNIT), x -> render(x, 30 * UNIT), x -> price(x, priceUnits * UNIT)
                };
    }

    static long parse(long x, int rounds) {
        for (int i = 0; i < rounds; i++) {
            x = x * x + i;
        }
        return x;
    }

    static long render(long x, int rounds) {
        for (int i = 0; i < rounds; i++) {
            x = x * x + i;
        }
        return x;
    }

    static long price(long x, int rounds) {
        for (int i = 0; i < rounds; i++) {
            x = x * x + i;
        }
        return x;
    }

    long all() {
        long x = 1;
        for (LongUnaryOperator step : steps) {
            x = step.applyAsLong(x);
        }
        return x;
    }

    @Override
    protected Operation newOperation(int worker) {
        long answer = all();
        return () -> all() == answer;
    }

    public static void main(String[] arguments) throws Exception {
        int earlier = Integer.parseInt(arguments[2]);
        unused = earlier > 0 ? () -> {} : null;
        unused = earlier > 1 ? () -> {} : null;
        unused = earlier > 2 ? () -> {} : null;
        unused = earlier > 3 ? () -> {} : null;
        new Shares(Integer.parseInt(arguments[1])).serve(arguments);
    }
}
