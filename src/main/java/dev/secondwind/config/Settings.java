package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.policy.Policy;
import dev.secondwind.policy.Schedule;
import dev.secondwind.topology.Layout;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.TopologyException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The checked settings of one queue.
 *
 * @param disabledBy the property that opts it out, if one does
 * @param ordered null leaves it to the consumer: retries are in place where it is exclusive or single active
 * @param group empty unless the queue has an entry
 * @param source the property that the settings come from, for messages
 */
public record Settings(
        @Nullable String disabledBy,
        Schedule schedule,
        @Nullable Boolean ordered,
        Layout layout,
        String group,
        String source) {

    static Settings of(Layers layers, String group) {
        boolean enabled = layers.get("enabled", RetryProperties::getEnabled, Function.identity(), true);
        return new Settings(
                enabled ? null : layers.name("enabled", RetryProperties::getEnabled),
                layers.get("delays", RetryProperties::getDelays, Schedule::parse, Schedule.DEFAULT),
                layers.find("ordered", RetryProperties::getOrdered, Function.identity()),
                layout(layers),
                group,
                layers.layers().get(0).prefix());
    }

    public Policy policy(boolean orderedByDefault) {
        return new Policy(schedule, requireNonNullElse(ordered, orderedByDefault));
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

    private static Layout layout(Layers layers) {
        Function<String, String> perDelay = Names.pattern("<queue>", "<group>", "<delay>");
        Function<String, String> perQueue = Names.pattern("<queue>", "<group>");
        Layout layout = new Layout(
                layers.get(
                        "delay-queue",
                        RetryProperties::getDelayQueue,
                        perDelay.andThen(Names::declarable),
                        Layout.DEFAULT.delayQueue()),
                layers.get("delay-exchange", RetryProperties::getDelayExchange, Names::key, ""),
                layers.find("delay-routing-key", RetryProperties::getDelayRoutingKey, perDelay),
                layers.get("return-exchange", RetryProperties::getReturnExchange, Names::key, ""),
                layers.get(
                        "return-routing-key",
                        RetryProperties::getReturnRoutingKey,
                        perQueue,
                        Layout.DEFAULT.returnRoutingKey()),
                layers.get(
                        "dead-letter-queue",
                        RetryProperties::getDeadLetterQueue,
                        perQueue.andThen(Names::declarable),
                        Layout.DEFAULT.deadLetterQueue()),
                layers.find("dead-letter-routing-key", RetryProperties::getDeadLetterRoutingKey, perQueue));
        if (layout.delayExchange().isEmpty()) {
            needs(layers, "delay-routing-key", RetryProperties::getDelayRoutingKey, "delay-exchange");
            needs(layers, "dead-letter-routing-key", RetryProperties::getDeadLetterRoutingKey, "delay-exchange");
        }
        if (layout.returnExchange().isEmpty()) {
            needs(layers, "return-routing-key", RetryProperties::getReturnRoutingKey, "return-exchange");
        }
        return layout;
    }

    private static void needs(
            Layers layers, String key, Function<RetryProperties, @Nullable Object> getter, String other) {
        layers.find(key, getter, value -> {
            throw new IllegalArgumentException(
                    "the default exchange routes by queue name alone. Set %s too, or remove this key".formatted(other));
        });
    }
}
