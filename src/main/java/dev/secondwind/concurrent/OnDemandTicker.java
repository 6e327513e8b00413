package dev.secondwind.concurrent;

import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Repeats a round for as long as there is work, and has no thread in between. */
public final class OnDemandTicker {

    private final String threadName;
    private final Duration interval;
    private final BooleanSupplier round;

    /** Null while it does not tick. */
    private @Nullable ScheduledExecutorService executor;

    private long wakes;

    /** @param round returns whether another is needed */
    public OnDemandTicker(String threadName, Duration interval, BooleanSupplier round) {
        this.threadName = threadName;
        this.interval = interval;
        this.round = round;
    }

    /** Call it after adding work. At least one whole round follows, unless it is stopped first. */
    public synchronized void wake() {
        wakes++;
        if (executor == null) {
            ScheduledExecutorService started = Threads.single(threadName);
            executor = started;
            Threads.every(started, interval, () -> tick(started));
        }
    }

    /** Interrupts a running round. A later {@link #wake} starts it again. */
    public synchronized void stop() {
        if (executor != null) {
            executor.shutdownNow();
            executor = null;
        }
    }

    private void tick(ScheduledExecutorService own) {
        long before = wakes();
        if (!round.getAsBoolean()) {
            stopUnlessWoken(own, before);
        }
    }

    private synchronized long wakes() {
        return wakes;
    }

    private synchronized void stopUnlessWoken(ScheduledExecutorService own, long before) {
        if (wakes == before && own.equals(executor)) {
            stop();
        }
    }
}
