package dev.secondwind.config;

import dev.secondwind.topology.NamePatterns;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

/**
 * One entry of {@code secondwind.consumers}, or {@code secondwind.defaults}, or what a listener declares for itself.
 * Null means not set here. A record cannot extend another, so the defaults share this one and refuse {@link #ENTRY_ONLY}.
 *
 * @param topic Topic exchange to declare, with a queue named after the topic and the group.
 * @param group Group that shares the queue. Defaults to the entry's name.
 * @param routingKeys Routing keys that bind the queue to the topic. Defaults to "#".
 * @param queue Queue that is declared elsewhere, instead of a topic.
 * @param connectionFactory Bean name of the connection factory on which the topic is declared. Defaults to the primary
 *     one.
 * @param enabled Whether failures are retried and parked. When false, they are left to Spring.
 * @param delays Wait before each retry, each with a unit; or "none", or "rocketmq".
 * @param exponential Delays that grow by a factor, instead of a list.
 * @param shortenDelaysTo For tests: the longest that any wait between attempts lasts, with a unit.
 * @param retryOn Exception classes that are retried even where they would be parked at once.
 * @param deadLetterOn Exception classes that are parked at once.
 * @param delaysOn Other schedules for some exception classes.
 * @param inProcess Calls that are repeated at once, before a failure counts.
 * @param maxAge Age at which a message is parked as expired instead of being handled, or "none".
 * @param timeout Time after which a call is interrupted and counts as failed, or "none".
 * @param breaker Pausing the consumer while nearly everything fails.
 * @param delayStrategy Where retries wait.
 * @param deadLetterExchange Exchange through which dead letters reach their queue. Defaults to the delay exchange where
 *     a routing key is set.
 * @param deadLetterRetention Age at which dead letters are deleted, or "none".
 * @param ordered Whether to retry in place, so that no later message overtakes. On by default for exclusive and single
 *     active consumers.
 * @param orderedPrefetch How many messages an ordered consumer of a quorum queue has in hand. Above 1, restarts count
 *     toward the delivery limit of all of them.
 * @param orderedBy Key whose messages keep their order, while other keys go on: a header's name, or a JSON pointer such
 *     as /account/id.
 * @param parallelKeys How many keys of an ordered-by queue are handled at once. Defaults to 1.
 * @param afterParking Whether a key goes on after its message is parked, "continue", or waits until that is replayed or
 *     discarded, "hold".
 * @param queueType Type of a group's queue, "quorum" or "classic". When set, an existing queue has to match.
 * @param delayQueue Name of each delay queue.
 * @param delayExchange Exchange through which copies reach the delay queues, instead of the default exchange.
 * @param delayRoutingKey Routing key of each delay queue on the delay exchange. Defaults to the delay queue's name.
 * @param returnExchange Exchange through which a retry returns to its queue, instead of the default exchange.
 * @param returnRoutingKey Routing key with which a retry returns. It must match no other queue.
 * @param deadLetterQueue Name of the dead-letter queue.
 * @param deadLetterRoutingKey Routing key of the dead-letter queue on the dead-letter exchange. Defaults to that
 *     queue's name.
 * @param businessKey Where the journal finds a message's business key: a header's name, or a JSON pointer such as
 *     /order/number.
 */
public record ConsumerProperties(
        @Nullable String topic,
        @Nullable String group,
        @Nullable List<String> routingKeys,
        @Nullable String queue,
        @Nullable String connectionFactory,
        @Nullable Boolean enabled,
        @Nullable List<String> delays,
        @NestedConfigurationProperty @Nullable ExponentialProperties exponential,
        @Nullable String shortenDelaysTo,
        @Nullable List<String> retryOn,
        @Nullable List<String> deadLetterOn,
        @Nullable List<ExceptionDelaysProperties> delaysOn,
        @NestedConfigurationProperty @DefaultValue InProcessProperties inProcess,
        @Nullable String maxAge,
        @Nullable String timeout,
        @NestedConfigurationProperty @DefaultValue BreakerProperties breaker,
        NamePatterns.@Nullable Strategy delayStrategy,
        @Nullable String deadLetterExchange,
        @Nullable String deadLetterRetention,
        @Nullable Boolean ordered,
        @Nullable Integer orderedPrefetch,
        @Nullable String orderedBy,
        @Nullable Integer parallelKeys,
        @Nullable String afterParking,
        @Nullable String queueType,
        @Nullable String delayQueue,
        @Nullable String delayExchange,
        @Nullable String delayRoutingKey,
        @Nullable String returnExchange,
        @Nullable String returnRoutingKey,
        @Nullable String deadLetterQueue,
        @Nullable String deadLetterRoutingKey,
        @Nullable String businessKey) {

    /** The components that say which queue an entry is about, and so mean nothing as a default. */
    static final Set<String> ENTRY_ONLY = Set.of("topic", "group", "routingKeys", "queue", "connectionFactory");

    /** @param values by their keys as in a properties file, such as {@code in-process.attempts}; null is not set */
    static ConsumerProperties of(Map<String, ? extends @Nullable Object> values) {
        MapConfigurationPropertySource source = new MapConfigurationPropertySource();
        values.forEach((key, value) -> {
            if (value != null) {
                source.put(key, value);
            }
        });
        return new Binder(source)
                .bindOrCreate(
                        "",
                        Bindable.of(ConsumerProperties.class),
                        new NoUnboundElementsBindHandler(BindHandler.DEFAULT));
    }
}
