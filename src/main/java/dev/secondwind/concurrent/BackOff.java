package dev.secondwind.concurrent;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits that grow from one try to the next. It is for the starter's own work, and no message's retry schedule. */
public record BackOff(Duration first, double multiplier, Duration longest) {

    /** Sees a change within about a tenth of the time that it took to come. */
    public static final BackOff POLLING = new BackOff(Duration.ofNanos(500_000), 1.1, Duration.ofMillis(50));

    public static BackOff doubling(Duration first, Duration longest) {
        return new BackOff(first, 2, longest);
    }

    /** @param earlierWaits 0 for the first wait */
    public Duration delay(int earlierWaits) {
        double nanos = first.toNanos() * Math.pow(multiplier, Math.max(0, earlierWaits));
        return Duration.ofNanos(Math.min(longest.toNanos(), (long) nanos));
    }

    /**
     * Asks again and again about a state that announces no change, such as a queue's count. For a state in this JVM,
     * use a {@link Signal} or a future.
     *
     * @return false if the condition still holds at the limit, or if the thread is interrupted, which it then stays
     */
    public boolean pollWhile(BooleanSupplier condition, Duration limit) {
        long start = System.nanoTime();
        for (int waits = 0; condition.getAsBoolean(); waits++) {
            long left = limit.toNanos() - (System.nanoTime() - start);
            if (left <= 0 || Thread.currentThread().isInterrupted()) {
                return false;
            }
            LockSupport.parkNanos(Math.min(left, delay(waits).toNanos()));
        }
        return true;
    }
}
