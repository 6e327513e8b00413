package dev.secondwind.topology;

import org.jspecify.annotations.Nullable;

/**
 * The names around a queue, as patterns in which {@code <queue>}, {@code <group>} and {@code <delay>} are filled in.
 * An empty exchange is the default exchange, where a queue's name is its routing key.
 *
 * @param deadLetterRoutingKey if set, dead letters go through the delay exchange under this key
 */
public record Layout(
        String delayQueue,
        String delayExchange,
        @Nullable String delayRoutingKey,
        String returnExchange,
        String returnRoutingKey,
        String deadLetterQueue,
        @Nullable String deadLetterRoutingKey) {

    public static final Layout DEFAULT =
            new Layout("<queue>.retry.<delay>", "", null, "", "<queue>", "<queue>.dlq", null);
}
