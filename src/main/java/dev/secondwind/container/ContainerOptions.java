package dev.secondwind.container;

import dev.secondwind.config.ListenerOverrides;
import dev.secondwind.flow.Prefetch;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;

/**
 * What an annotation or a binding says about a container, beyond the container's own settings.
 *
 * @param overrides what its declaration says about each of its queues; null for nothing
 * @param siblings tells whether another queue shares a dead-letter queue with one of its own, as partitions do
 * @param onParked hears of each message that is parked, on the thread of the failure
 */
public record ContainerOptions(
        Function<String, @Nullable ListenerOverrides> overrides,
        java.util.function.BiPredicate<String, String> siblings,
        BiConsumer<Message, Throwable> onParked,
        Prefetch.Choice prefetch) {

    static ContainerOptions of(@Nullable ListenerOverrides overrides, Prefetch.Choice prefetch) {
        return new ContainerOptions(queue -> overrides, (other, queue) -> false, (message, failure) -> {}, prefetch);
    }
}
