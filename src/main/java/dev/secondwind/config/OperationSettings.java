package dev.secondwind.config;

import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;
import org.springframework.util.unit.DataSize;

/**
 * The checked settings of the dead-letter operations.
 *
 * @param queues for each queue that was given, its dead-letter queue
 */
public record OperationSettings(
        Map<String, String> queues,
        List<String> unlimited,
        List<String> secrets,
        List<String> hosts,
        Duration canaryWait,
        long snapshotDiskBytes,
        boolean pausable) {

    private static final String PREFIX = "secondwind.dead-letters";

    public static OperationSettings of(Environment environment) {
        DeadLettersProperties given = Binder.get(environment).bindOrCreate(PREFIX, DeadLettersProperties.class);
        return new OperationSettings(
                PropertyLayers.parse(PREFIX + ".queues", given.queues(), OperationSettings::queues),
                NameChecks.items(given.unlimited()),
                NameChecks.items(given.secrets()),
                NameChecks.items(given.hosts()),
                PropertyLayers.parse(
                        PREFIX + ".canary-wait", given.canaryWait(), text -> Durations.parse(text, Duration.ofDays(1))),
                PropertyLayers.parse(PREFIX + ".snapshot-disk", given.snapshotDisk(), OperationSettings::bytes),
                given.pausable());
    }

    private static long bytes(String size) {
        DataSize parsed = DataSize.parse(size);
        Assert.isTrue(!parsed.isNegative(), "a size cannot be negative");
        return parsed.toBytes();
    }

    private static Map<String, String> queues(List<String> given) {
        Map<String, String> queues = new LinkedHashMap<>();
        for (String item : NameChecks.items(given)) {
            String[] parts = item.split("=", 2);
            String queue = NameChecks.name(parts[0]);
            String deadLetters = NameChecks.name(parts.length == 2 ? parts[1] : queue + ".dlq");
            Assert.isTrue(
                    !queue.equals(deadLetters),
                    "a queue cannot be its own dead-letter queue. Write QUEUE=DEAD_LETTER_QUEUE");
            queues.put(queue, deadLetters);
        }
        return queues;
    }
}
