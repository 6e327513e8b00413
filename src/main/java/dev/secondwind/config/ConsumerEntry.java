package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.PropertyLayers.Layer;
import dev.secondwind.topology.Subscription;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * One checked entry of {@code secondwind.consumers}.
 *
 * @param subscription null where the queue is declared elsewhere
 * @param connectionFactory null for the primary one
 */
public record ConsumerEntry(
        String queue,
        QueueSettings settings,
        @Nullable Subscription subscription,
        @Nullable String connectionFactory) {

    static ConsumerEntry of(String name, Layer layer, PropertyLayers defaults) {
        ConsumerProperties given = layer.values();
        String prefix = layer.prefix();
        PropertyLayers layers = defaults.under(layer);
        String group =
                PropertyLayers.parse(prefix + ".group", requireNonNullElse(given.group(), name), NameChecks::name);
        QueueSettings settings = QueueSettings.of(layers, group);
        if (given.topic() == null) {
            if (given.queue() == null) {
                throw PropertyLayers.invalid(
                        prefix,
                        "",
                        "it has neither topic nor queue. Set topic to have a queue declared, or queue to name one that exists");
            }
            refuse(prefix + ".routing-keys", given.routingKeys());
            refuse(prefix + ".queue-type", given.queueType());
            refuse(prefix + ".connection-factory", given.connectionFactory());
            return new ConsumerEntry(
                    PropertyLayers.parse(prefix + ".queue", given.queue(), NameChecks::name), settings, null, null);
        }
        if (given.queue() != null) {
            throw PropertyLayers.invalid(
                    prefix + ".queue",
                    given.queue(),
                    "topic is set too. Keep topic to have a queue declared, or queue to name one that exists");
        }
        String topic = PropertyLayers.parse(prefix + ".topic", given.topic(), NameChecks::declarable);
        List<String> keys = PropertyLayers.parse(
                prefix + ".routing-keys",
                requireNonNullElse(given.routingKeys(), List.of("#")),
                ConsumerEntry::routingKeys);
        Subscription subscription = new Subscription(topic, group, keys, queueType(layers));
        return new ConsumerEntry(
                subscription.queue(),
                settings,
                subscription,
                given.connectionFactory() == null
                        ? null
                        : given.connectionFactory().strip());
    }

    static @Nullable String queueType(PropertyLayers layers) {
        return layers.find("queue-type", ConsumerProperties::queueType, given -> {
            String type = given.strip().toLowerCase(Locale.ROOT);
            Assert.isTrue(type.equals("quorum") || type.equals("classic"), "write quorum or classic");
            return type;
        });
    }

    /** An unquoted {@code #.paid} is a YAML comment, and reading that as the default would bind everything. */
    private static List<String> routingKeys(List<String> given) {
        Assert.isTrue(
                !given.isEmpty() && given.stream().noneMatch(String::isBlank),
                "a key is empty. In YAML, put quotes around one that starts with #, as in '#'");
        List<String> keys =
                NameChecks.items(given).stream().map(NameChecks::key).toList();
        Assert.notEmpty(keys, "it has only commas. List the keys, or remove it");
        return keys;
    }

    private static void refuse(String property, @Nullable Object value) {
        if (value != null) {
            throw PropertyLayers.invalid(
                    property,
                    value,
                    "it applies only to a queue that we declare. Use topic instead of queue, or remove this key");
        }
    }
}
