package dev.secondwind.config;

import dev.secondwind.config.PropertyLayers.Layer;
import dev.secondwind.topology.Subscription;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.env.Environment;

/** The application's whole configuration, checked once at start-up. */
public final class ConsumerCatalog {

    private final boolean declare;
    private final PropertyLayers base;
    private final QueueSettings defaults;
    private final Map<String, Layer> layers = new HashMap<>();
    private final Map<String, ConsumerEntry> entries = new LinkedHashMap<>();

    public ConsumerCatalog(Environment environment) {
        Collection<String> names = PropertyKeyCheck.checkAndListConsumers(environment);
        Binder binder = Binder.get(environment);
        this.declare = binder.bind("secondwind.declare", Boolean.class).orElseGet(() -> true);
        this.base = new PropertyLayers(List.of(new Layer(
                "secondwind.defaults", binder.bindOrCreate("secondwind.defaults", ConsumerProperties.class))));
        this.defaults = QueueSettings.of(base, "");
        ConsumerEntry.queueType(base);
        for (String name : names) {
            String prefix = "secondwind.consumers" + (name.contains(".") ? "[" + name + "]" : "." + name);
            ConsumerProperties given = binder.bindOrCreate(
                    ConfigurationPropertyName.adapt(prefix, '.'), Bindable.of(ConsumerProperties.class), null);
            Layer layer = new Layer(prefix, given);
            ConsumerEntry entry = ConsumerEntry.of(name, layer, base);
            layers.put(entry.queue(), layer);
            ConsumerEntry twin = entries.put(entry.queue(), entry);
            if (twin != null) {
                throw PropertyLayers.invalid(
                        prefix,
                        entry.queue(),
                        "%s is about the same queue. Merge the two"
                                .formatted(twin.settings().source()));
            }
            entry.settings().route(entry.queue(), entry.settings().policy(false));
        }
    }

    public boolean declares() {
        return declare;
    }

    public QueueSettings settings(String queue) {
        ConsumerEntry entry = entries.get(queue);
        return entry == null ? defaults : entry.settings();
    }

    /** The one order of precedence: the queue's entry, the listener's own choice, the defaults, what the listener implies. */
    public QueueSettings settings(String queue, @Nullable ListenerOverrides listener) {
        if (listener == null) {
            return settings(queue);
        }
        PropertyLayers all = new PropertyLayers(List.of(
                new Layer(listener.source(), listener.chosen()),
                base.layers().get(0),
                new Layer(listener.source(), listener.implied())));
        Layer own = layers.get(queue);
        boolean named =
                own != null && (listener.group().isEmpty() || own.values().group() != null);
        return QueueSettings.of(
                own == null ? all : all.under(own), named ? settings(queue).group() : listener.group());
    }

    public Collection<ConsumerEntry> entries() {
        return entries.values();
    }

    public @Nullable Subscription subscription(String queue) {
        ConsumerEntry entry = entries.get(queue);
        return entry == null ? null : entry.subscription();
    }

    public List<Subscription> subscriptions() {
        return entries.values().stream()
                .map(ConsumerEntry::subscription)
                .filter(Objects::nonNull)
                .toList();
    }

    /** Whether the queue has an entry that sends its dead letters to the given queue. */
    public boolean parksIn(String queue, String deadLetterQueue) {
        ConsumerEntry entry = entries.get(queue);
        return entry != null
                && entry.settings()
                        .route(queue, entry.settings().policy(true))
                        .deadLetters()
                        .queue()
                        .equals(deadLetterQueue);
    }
}
