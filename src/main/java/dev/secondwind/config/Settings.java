package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.policy.Calls;
import dev.secondwind.policy.Policy;
import dev.secondwind.policy.Rule;
import dev.secondwind.policy.Schedule;
import dev.secondwind.topology.Layout;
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
 * @param retention null keeps dead letters for ever
 * @param group empty where the queue belongs to no known group
 * @param source the property that the settings come from, for messages
 */
public record Settings(
        @Nullable String disabledBy,
        Schedule schedule,
        List<Rule> rules,
        @Nullable Boolean ordered,
        @Nullable Duration maxAge,
        Duration longestWait,
        Calls calls,
        Layout layout,
        @Nullable Duration retention,
        String group,
        String source) {

    static Settings of(Layers layers, String group) {
        boolean enabled = layers.get("enabled", RetryProperties::getEnabled, Function.identity(), true);
        Schedule schedule = PolicyKeys.schedule(layers);
        return new Settings(
                enabled ? null : layers.name("enabled", RetryProperties::getEnabled),
                schedule,
                PolicyKeys.rules(layers, schedule),
                layers.find("ordered", RetryProperties::getOrdered, Function.identity()),
                PolicyKeys.age(layers, "max-age", RetryProperties::getMaxAge),
                PolicyKeys.longestWait(layers),
                PolicyKeys.calls(layers),
                LayoutKeys.layout(layers),
                PolicyKeys.age(layers, "dead-letter-retention", RetryProperties::getDeadLetterRetention),
                group,
                layers.layers().get(0).prefix());
    }

    public Policy policy(boolean orderedByDefault) {
        return new Policy(schedule, requireNonNullElse(ordered, orderedByDefault), rules, maxAge, longestWait);
    }

    public Route route(String queue, Policy policy) {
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
