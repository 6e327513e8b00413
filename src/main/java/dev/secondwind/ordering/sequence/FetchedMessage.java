package dev.secondwind.ordering.sequence;

import org.jspecify.annotations.Nullable;

/**
 * A message that is in hand, and still in its queue.
 *
 * @param key null if it has none
 * @param replayOf the id of the dead letter that it is, if it was replayed
 * @param worn whether it has been delivered so often that the broker may soon delete it
 * @param ack must not block
 */
public record FetchedMessage(
        @Nullable String key,
        KeyedMessage message,
        @Nullable String replayOf,
        boolean worn,
        long arrivedAt,
        Runnable ack) {}
