package dev.secondwind.config;

import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;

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
        boolean pausable) {

    private static final String PREFIX = "secondwind.dead-letters";

    public static OperationSettings of(Environment environment) {
        DeadLettersProperties typed = Binder.get(environment).bindOrCreate(PREFIX, DeadLettersProperties.class);
        return new OperationSettings(
                Layers.parse(PREFIX + ".queues", typed.getQueues(), OperationSettings::queues),
                Names.items(typed.getUnlimited()),
                Names.items(typed.getSecrets()),
                Names.items(typed.getHosts()),
                Layers.parse(
                        PREFIX + ".canary-wait",
                        typed.getCanaryWait(),
                        text -> Durations.parse(text, Duration.ofDays(1))),
                typed.isPausable());
    }

    private static Map<String, String> queues(List<String> typed) {
        Map<String, String> queues = new LinkedHashMap<>();
        for (String item : Names.items(typed)) {
            String[] parts = item.split("=", 2);
            String queue = Names.name(parts[0]);
            String deadLetters = Names.name(parts.length == 2 ? parts[1] : queue + ".dlq");
            Assert.isTrue(
                    !queue.equals(deadLetters),
                    "a queue cannot be its own dead-letter queue. Write QUEUE=DEAD_LETTER_QUEUE");
            queues.put(queue, deadLetters);
        }
        return queues;
    }
}
