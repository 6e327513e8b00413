package dev.secondwind.ordering;

import dev.secondwind.concurrent.ScheduledRun;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;

/**
 * Knows when calls end sooner than another thread would wake, so that one consumer is faster than many. That ends with the
 * first call that takes longer. It is used under the sequencing's lock.
 */
final class QuickCalls {

    private static final long QUICK_NANOS = 20_000;

    /** How long the other keys wait for a call that was expected to be quick. */
    private static final Duration PATIENCE = Duration.ofMillis(2);

    private final ScheduledRun check;
    private boolean quick;
    private boolean watching;
    private long lastEnded;

    /** @param change runs a change under the lock, and then gives out turns */
    QuickCalls(ScheduledExecutorService timer, Consumer<Runnable> change) {
        this.check = new ScheduledRun(
                timer,
                () -> change.accept(() -> {
                    watching = false;
                    quick &= System.nanoTime() - lastEnded < PATIENCE.toNanos();
                }));
    }

    void ended(long beganAt) {
        lastEnded = System.nanoTime();
        quick = lastEnded - beganAt < QUICK_NANOS;
    }

    int limit(int parallelKeys) {
        if (!quick || parallelKeys == 1) {
            return parallelKeys;
        }
        if (!watching) {
            watching = true;
            check.within(PATIENCE);
        }
        return 1;
    }
}
