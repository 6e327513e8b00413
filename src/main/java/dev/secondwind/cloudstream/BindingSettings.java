package dev.secondwind.cloudstream;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.ListenerOverrides;
import dev.secondwind.policy.Schedule;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.springframework.cloud.stream.binder.ConsumerProperties;
import org.springframework.cloud.stream.binder.rabbit.properties.RabbitCommonProperties;
import org.springframework.cloud.stream.binder.rabbit.properties.RabbitConsumerProperties;

/**
 * What a binding's own settings mean for us.
 *
 * @param ownRetries whether the user configured the binder's in-process retries, as opposed to getting its default three
 */
record BindingSettings(
        String name, String group, ConsumerProperties consumer, RabbitConsumerProperties rabbit, boolean ownRetries) {

    private static final Pattern PARTITION = Pattern.compile("-[0-9]+$");

    ListenerOverrides overrides(String queue) {
        Map<String, Object> chosen = new HashMap<>();
        Map<String, Object> implied = new HashMap<>();
        boolean named = rabbit.getDeadLetterQueueName() != null;
        (named || rabbit.isAutoBindDlq() ? chosen : implied)
                .put("dead-letter-queue", named ? rabbit.getDeadLetterQueueName() : withoutPartition(queue) + ".dlq");
        if (rabbit.getDeadLetterRoutingKey() != null || rabbit.getDeadLetterExchange() != null) {
            // Others may be bound there, and they get their copy as they did from the binder.
            chosen.put(
                    "dead-letter-exchange",
                    requireNonNullElse(
                            rabbit.getDeadLetterExchange(),
                            rabbit.getPrefix() + RabbitCommonProperties.DEAD_LETTER_EXCHANGE));
            chosen.put("dead-letter-routing-key", requireNonNullElse(rabbit.getDeadLetterRoutingKey(), "<queue>"));
        }
        if (rabbit.isRequeueRejected()) {
            implied.put("delays", Collections.nCopies(Schedule.DEFAULT.delays().size(), "0s"));
        } else if (ownRetries) {
            implied.put("delays", List.of("none"));
        }
        if (consumer.isPartitioned()) {
            implied.put("ordered", true);
        }
        return ListenerOverrides.of("spring.cloud.stream.bindings." + name, chosen, implied, group);
    }

    /** All partitions of a group share one dead-letter queue. */
    String withoutPartition(String queue) {
        return consumer.isPartitioned() ? PARTITION.matcher(queue).replaceFirst("") : queue;
    }
}
