package dev.secondwind.consume;

import dev.secondwind.config.Overrides;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;

/**
 * What the way in knows about a container, beyond the container itself.
 *
 * @param overrides what its declaration says about each of its queues; null for nothing
 * @param siblings tells whether another queue shares a dead-letter queue with one of its own, as partitions do
 * @param onParked hears of each message that is parked, on the thread of the failure
 */
public record Origin(
        Function<String, @Nullable Overrides> overrides,
        java.util.function.BiPredicate<String, String> siblings,
        BiConsumer<Message, Throwable> onParked) {

    static Origin of(@Nullable Overrides overrides) {
        return new Origin(queue -> overrides, (other, queue) -> false, (message, failure) -> {});
    }
}
