package dev.secondwind.topology;

import org.jspecify.annotations.Nullable;

/**
 * The names around a queue, as patterns in which {@code <queue>}, {@code <group>} and {@code <delay>} are filled in.
 * An empty exchange is the default exchange, where a queue's name is its routing key.
 *
 * @param delayQueue null for the strategy's own name
 * @param delayRoutingKey null for the delay queue's name
 * @param deadLetterRoutingKey null for the dead-letter queue's name
 */
public record NamePatterns(
        Strategy strategy,
        @Nullable String delayQueue,
        String delayExchange,
        @Nullable String delayRoutingKey,
        String returnExchange,
        String returnRoutingKey,
        String deadLetterQueue,
        String deadLetterExchange,
        @Nullable String deadLetterRoutingKey) {

    public static final NamePatterns DEFAULT =
            new NamePatterns(Strategy.QUEUE_PER_DELAY, null, "", null, "", "<queue>", "<queue>.dlq", "", null);

    /** Where a retry waits. */
    public enum Strategy {
        QUEUE_PER_DELAY,
        SINGLE_QUEUE,
        PLUGIN
    }
}
