package dev.secondwind.config;

import dev.secondwind.envelope.KeyLocation;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * How a queue keeps order for each key.
 *
 * @param holdsAfterParking whether a key waits until its dead letter is replayed or discarded
 * @param property the full name of {@code ordered-by} where it is set, for messages
 */
public record KeyOrderSettings(KeyLocation key, int parallelKeys, boolean holdsAfterParking, String property) {

    /** Each takes a channel, and the smallest managed brokers allow 300 on a node. */
    private static final int MOST_PARALLEL_KEYS = 256;

    /** The most specific place that sets {@code ordered} or {@code ordered-by} decides between the two. */
    static @Nullable KeyOrderSettings of(PropertyLayers layers) {
        int parallelKeys = layers.get(
                "parallel-keys", ConsumerProperties::parallelKeys, PolicyParser.count(MOST_PARALLEL_KEYS), 1);
        boolean holds = layers.get("after-parking", ConsumerProperties::afterParking, KeyOrderSettings::holds, false);
        for (PropertyLayers.Layer layer : layers.layers()) {
            String typed = layer.values().orderedBy();
            Boolean ordered = layer.values().ordered();
            if (typed != null) {
                String property = layer.prefix() + ".ordered-by";
                if (Boolean.TRUE.equals(ordered)) {
                    throw PropertyLayers.invalid(
                            property,
                            typed,
                            "it cannot go with ordered: true, which makes all keys wait for one. Remove either");
                }
                return new KeyOrderSettings(
                        PropertyLayers.parse(property, typed, KeyLocation::new), parallelKeys, holds, property);
            }
            if (ordered != null) {
                break;
            }
        }
        return null;
    }

    /** Whether it was set for all queues, some of which may be left alone. */
    public boolean isDefault() {
        return property.startsWith("secondwind.defaults.");
    }

    private static boolean holds(String typed) {
        String choice = typed.strip().toLowerCase(Locale.ROOT);
        Assert.isTrue(choice.equals("hold") || choice.equals("continue"), "write continue or hold");
        return choice.equals("hold");
    }
}
