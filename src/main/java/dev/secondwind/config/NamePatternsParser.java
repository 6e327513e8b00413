package dev.secondwind.config;

import dev.secondwind.topology.NamePatterns;
import dev.secondwind.topology.NamePatterns.Strategy;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the keys that name the queues and exchanges around a consumer. */
final class NamePatternsParser {

    private NamePatternsParser() {}

    static NamePatterns layout(PropertyLayers layers) {
        Strategy strategy = layers.get(
                "delay-strategy", ConsumerProperties::delayStrategy, Function.identity(), Strategy.QUEUE_PER_DELAY);
        Function<String, String> perQueue = NameChecks.pattern("<queue>", "<group>");
        Function<String, String> perDelay =
                strategy == Strategy.QUEUE_PER_DELAY ? NameChecks.pattern("<queue>", "<group>", "<delay>") : perQueue;
        String delayExchange = layers.get("delay-exchange", ConsumerProperties::delayExchange, NameChecks::key, "");
        String deadLetterKey =
                layers.find("dead-letter-routing-key", ConsumerProperties::deadLetterRoutingKey, perQueue);
        NamePatterns layout = new NamePatterns(
                strategy,
                layers.find("delay-queue", ConsumerProperties::delayQueue, perDelay.andThen(NameChecks::declarable)),
                delayExchange,
                layers.find("delay-routing-key", ConsumerProperties::delayRoutingKey, perDelay),
                layers.get("return-exchange", ConsumerProperties::returnExchange, NameChecks::key, ""),
                layers.get(
                        "return-routing-key",
                        ConsumerProperties::returnRoutingKey,
                        perQueue,
                        NamePatterns.DEFAULT.returnRoutingKey()),
                layers.get(
                        "dead-letter-queue",
                        ConsumerProperties::deadLetterQueue,
                        perQueue.andThen(NameChecks::declarable),
                        NamePatterns.DEFAULT.deadLetterQueue()),
                layers.get(
                        "dead-letter-exchange",
                        ConsumerProperties::deadLetterExchange,
                        NameChecks::key,
                        deadLetterKey == null ? "" : delayExchange),
                deadLetterKey);
        if (strategy == Strategy.PLUGIN) {
            String why = "the plugin strategy has an exchange of its own, and no delay queue. Remove this key";
            refuse(layers, "delay-queue", ConsumerProperties::delayQueue, why);
            refuse(layers, "delay-exchange", ConsumerProperties::delayExchange, why);
            refuse(layers, "return-exchange", ConsumerProperties::returnExchange, why);
        }
        String needs = "the default exchange routes by queue name alone. Set %s too, or remove this key";
        if (delayExchange.isEmpty()) {
            refuse(layers, "delay-routing-key", ConsumerProperties::delayRoutingKey, needs.formatted("delay-exchange"));
        }
        if (layout.deadLetterExchange().isEmpty()) {
            refuse(
                    layers,
                    "dead-letter-routing-key",
                    ConsumerProperties::deadLetterRoutingKey,
                    needs.formatted("dead-letter-exchange or delay-exchange"));
        }
        if (layout.returnExchange().isEmpty()) {
            refuse(
                    layers,
                    "return-routing-key",
                    ConsumerProperties::returnRoutingKey,
                    needs.formatted("return-exchange"));
        }
        return layout;
    }

    private static void refuse(
            PropertyLayers layers, String key, Function<ConsumerProperties, @Nullable Object> getter, String why) {
        layers.find(key, getter, value -> {
            throw new IllegalArgumentException(why);
        });
    }
}
