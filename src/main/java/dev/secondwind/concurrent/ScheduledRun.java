package dev.secondwind.concurrent;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;

/**
 * The next run of a task that runs only when asked to. The earliest request counts, and a run answers all requests so
 * far, so a task that leaves work asks again. It holds no thread while it waits.
 */
public final class ScheduledRun {

    /** A task that throws may not have got as far as asking. */
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);

    private final ScheduledExecutorService executor;
    private final Runnable task;
    private @Nullable Future<?> next;
    private long dueAt;

    public ScheduledRun(ScheduledExecutorService executor, Runnable task) {
        this.executor = executor;
        this.task = task;
    }

    /** Does not block. */
    public synchronized void within(Duration delay) {
        long at = System.nanoTime() + delay.toNanos();
        if (next == null || at - dueAt < 0) {
            cancel();
            dueAt = at;
            next = Threads.onTimer(executor, delay, this::run);
        }
    }

    private void run() {
        cancel();
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            within(AFTER_FAILURE);
            throw e;
        }
    }

    public synchronized void cancel() {
        if (next != null) {
            next.cancel(false);
            next = null;
        }
    }
}
