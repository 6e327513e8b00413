package dev.secondwind.config;

import dev.secondwind.topology.Layout;
import dev.secondwind.topology.Layout.Strategy;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the keys that name the queues and exchanges around a consumer. */
final class LayoutKeys {

    private LayoutKeys() {}

    static Layout layout(Layers layers) {
        Strategy strategy = layers.get(
                "delay-strategy", RetryProperties::getDelayStrategy, Function.identity(), Strategy.QUEUE_PER_DELAY);
        Function<String, String> perQueue = Names.pattern("<queue>", "<group>");
        Function<String, String> perDelay =
                strategy == Strategy.QUEUE_PER_DELAY ? Names.pattern("<queue>", "<group>", "<delay>") : perQueue;
        String delayExchange = layers.get("delay-exchange", RetryProperties::getDelayExchange, Names::key, "");
        String deadLetterKey =
                layers.find("dead-letter-routing-key", RetryProperties::getDeadLetterRoutingKey, perQueue);
        Layout layout = new Layout(
                strategy,
                layers.find("delay-queue", RetryProperties::getDelayQueue, perDelay.andThen(Names::declarable)),
                delayExchange,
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
                layers.get(
                        "dead-letter-exchange",
                        RetryProperties::getDeadLetterExchange,
                        Names::key,
                        deadLetterKey == null ? "" : delayExchange),
                deadLetterKey);
        if (strategy == Strategy.PLUGIN) {
            String why = "the plugin strategy has an exchange of its own, and no delay queue. Remove this key";
            refuse(layers, "delay-queue", RetryProperties::getDelayQueue, why);
            refuse(layers, "delay-exchange", RetryProperties::getDelayExchange, why);
            refuse(layers, "return-exchange", RetryProperties::getReturnExchange, why);
        }
        String needs = "the default exchange routes by queue name alone. Set %s too, or remove this key";
        if (delayExchange.isEmpty()) {
            refuse(layers, "delay-routing-key", RetryProperties::getDelayRoutingKey, needs.formatted("delay-exchange"));
        }
        if (layout.deadLetterExchange().isEmpty()) {
            refuse(
                    layers,
                    "dead-letter-routing-key",
                    RetryProperties::getDeadLetterRoutingKey,
                    needs.formatted("dead-letter-exchange or delay-exchange"));
        }
        if (layout.returnExchange().isEmpty()) {
            refuse(
                    layers,
                    "return-routing-key",
                    RetryProperties::getReturnRoutingKey,
                    needs.formatted("return-exchange"));
        }
        return layout;
    }

    private static void refuse(
            Layers layers, String key, Function<RetryProperties, @Nullable Object> getter, String why) {
        layers.find(key, getter, value -> {
            throw new IllegalArgumentException(why);
        });
    }
}
