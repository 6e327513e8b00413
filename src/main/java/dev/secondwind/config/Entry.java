package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.Layers.Layer;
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
public record Entry(
        String queue,
        Settings settings,
        @Nullable Subscription subscription,
        @Nullable String connectionFactory) {

    static Entry of(String name, Layer layer, Layers defaults) {
        ConsumerProperties typed = (ConsumerProperties) layer.values();
        String prefix = layer.prefix();
        Layers layers = defaults.under(layer);
        String group = Layers.parse(prefix + ".group", requireNonNullElse(typed.getGroup(), name), Names::name);
        Settings settings = Settings.of(layers, group);
        if (typed.getTopic() == null) {
            if (typed.getQueue() == null) {
                throw Layers.invalid(
                        prefix,
                        "",
                        "it has neither topic nor queue. Set topic to have a queue declared, or queue to name one that exists");
            }
            refuse(prefix + ".routing-keys", typed.getRoutingKeys());
            refuse(prefix + ".queue-type", typed.getQueueType());
            refuse(prefix + ".connection-factory", typed.getConnectionFactory());
            return new Entry(Layers.parse(prefix + ".queue", typed.getQueue(), Names::name), settings, null, null);
        }
        if (typed.getQueue() != null) {
            throw Layers.invalid(
                    prefix + ".queue",
                    typed.getQueue(),
                    "topic is set too. Keep topic to have a queue declared, or queue to name one that exists");
        }
        String topic = Layers.parse(prefix + ".topic", typed.getTopic(), Names::declarable);
        List<String> keys = Layers.parse(
                prefix + ".routing-keys", requireNonNullElse(typed.getRoutingKeys(), List.of("#")), Entry::routingKeys);
        Subscription subscription = new Subscription(topic, group, keys, queueType(layers));
        return new Entry(
                subscription.queue(),
                settings,
                subscription,
                typed.getConnectionFactory() == null
                        ? null
                        : typed.getConnectionFactory().strip());
    }

    static @Nullable String queueType(Layers layers) {
        return layers.find("queue-type", RetryProperties::getQueueType, typed -> {
            String type = typed.strip().toLowerCase(Locale.ROOT);
            Assert.isTrue(type.equals("quorum") || type.equals("classic"), "write quorum or classic");
            return type;
        });
    }

    /** An unquoted {@code #.paid} is a YAML comment, and reading that as the default would bind everything. */
    private static List<String> routingKeys(List<String> typed) {
        Assert.isTrue(
                !typed.isEmpty() && typed.stream().noneMatch(String::isBlank),
                "a key is empty. In YAML, put quotes around one that starts with #, as in '#'");
        List<String> keys = Names.items(typed).stream().map(Names::key).toList();
        Assert.notEmpty(keys, "it has only commas. List the keys, or remove it");
        return keys;
    }

    private static void refuse(String property, @Nullable Object value) {
        if (value != null) {
            throw Layers.invalid(
                    property,
                    value,
                    "it applies only to a queue that we declare. Use topic instead of queue, or remove this key");
        }
    }
}
