package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.policy.CallSettings;
import dev.secondwind.policy.ExceptionRule;
import dev.secondwind.policy.RetryRules;
import dev.secondwind.policy.Schedule;
import dev.secondwind.topology.NamePatterns;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.TopologyException;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The checked settings of one queue.
 *
 * @param disabledBy the property that opts it out, if one does
 * @param ordered null leaves it to the consumer: retries are in place where it is exclusive or single active
 * @param orderedPrefetch how many messages an ordered consumer of a quorum queue has in hand
 * @param keyOrder null unless order is kept for each key
 * @param retention null keeps dead letters for ever
 * @param group empty where the queue belongs to no known group
 * @param source the property that the settings come from, for messages
 */
public record QueueSettings(
        @Nullable String disabledBy,
        Schedule schedule,
        List<ExceptionRule> rules,
        @Nullable Boolean ordered,
        int orderedPrefetch,
        @Nullable KeyOrderSettings keyOrder,
        @Nullable Duration maxAge,
        Duration longestWait,
        CallSettings calls,
        NamePatterns layout,
        @Nullable Duration retention,
        String group,
        String source) {

    static QueueSettings of(PropertyLayers layers, String group) {
        boolean enabled = layers.get("enabled", ConsumerProperties::enabled, Function.identity(), true);
        Schedule schedule = PolicyParser.schedule(layers);
        return new QueueSettings(
                enabled ? null : layers.name("enabled", ConsumerProperties::enabled),
                schedule,
                PolicyParser.rules(layers, schedule),
                layers.find("ordered", ConsumerProperties::ordered, Function.identity()),
                layers.get("ordered-prefetch", ConsumerProperties::orderedPrefetch, PolicyParser.count(65_535), 1),
                KeyOrderSettings.of(layers),
                PolicyParser.age(layers, "max-age", ConsumerProperties::maxAge),
                PolicyParser.longestWait(layers),
                PolicyParser.calls(layers),
                NamePatternsParser.layout(layers),
                PolicyParser.age(layers, "dead-letter-retention", ConsumerProperties::deadLetterRetention),
                group,
                layers.layers().get(0).prefix());
    }

    public RetryRules policy(boolean orderedByDefault) {
        boolean inPlace = keyOrder == null && requireNonNullElse(ordered, orderedByDefault);
        return new RetryRules(schedule, inPlace, rules, maxAge, longestWait);
    }

    public Route route(String queue, RetryRules policy) {
        try {
            return new Route(
                    queue,
                    group.isEmpty() ? queue : group,
                    layout,
                    disabledBy == null ? policy.brokerDelays() : List.of());
        } catch (TopologyException e) {
            throw new TopologyException(source + ": " + e.getMessage());
        }
    }
}
