package dev.secondwind.ordering.sequence;

import java.time.Duration;

/**
 * How much one session has in hand.
 *
 * @param window messages of the queue itself
 * @param nearWindow batches of {@link SideQueue#KEYS}
 * @param backlogWindow batches of {@link SideQueue#BACKLOG}
 * @param batchSize the most messages in a new batch
 * @param longestHoldMillis after which anything in hand is published again, so that no consumer timeout is reached
 */
public record SequenceLimits(int window, int nearWindow, int backlogWindow, int batchSize, long longestHoldMillis) {

    /** Well below what the smallest managed brokers allow in a message. A larger body makes a batch by itself. */
    static final int BATCH_BYTES = 128 << 10;

    static final long NEAR_BYTES = 24L << 20;

    /**
     * With fewer, keys spill into the backlog after a short fault, and every new session has to move all of that. With
     * many more unacked on one channel, batches move several times more slowly.
     */
    private static final int NEAR_BATCHES = 4_000;

    /** How many of a key's batches count as needed soon. */
    static final int BATCHES_AHEAD = 32;

    public static SequenceLimits of(int window) {
        return new SequenceLimits(
                window,
                NEAR_BATCHES,
                Math.max(4, Math.min(window, 200)),
                100,
                Duration.ofMinutes(10).toMillis());
    }
}
