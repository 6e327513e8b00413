package dev.secondwind.stream;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.Overrides;
import dev.secondwind.config.RetryProperties;
import dev.secondwind.policy.Schedule;
import java.util.Collections;
import java.util.List;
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

    Overrides overrides(String queue) {
        RetryProperties chosen = new RetryProperties();
        RetryProperties implied = new RetryProperties();
        boolean named = rabbit.getDeadLetterQueueName() != null;
        (named || rabbit.isAutoBindDlq() ? chosen : implied)
                .setDeadLetterQueue(named ? rabbit.getDeadLetterQueueName() : withoutPartition(queue) + ".dlq");
        if (rabbit.getDeadLetterRoutingKey() != null || rabbit.getDeadLetterExchange() != null) {
            // Others may be bound there, and they get their copy as they did from the binder.
            chosen.setDeadLetterExchange(requireNonNullElse(
                    rabbit.getDeadLetterExchange(), rabbit.getPrefix() + RabbitCommonProperties.DEAD_LETTER_EXCHANGE));
            chosen.setDeadLetterRoutingKey(requireNonNullElse(rabbit.getDeadLetterRoutingKey(), "<queue>"));
        }
        if (rabbit.isRequeueRejected()) {
            implied.setDelays(Collections.nCopies(Schedule.DEFAULT.delays().size(), "0s"));
        } else if (ownRetries) {
            implied.setDelays(List.of("none"));
        }
        if (consumer.isPartitioned()) {
            implied.setOrdered(true);
        }
        return new Overrides("spring.cloud.stream.bindings." + name, chosen, implied, group);
    }

    /** All partitions of a group share one dead-letter queue. */
    String withoutPartition(String queue) {
        return consumer.isPartitioned() ? PARTITION.matcher(queue).replaceFirst("") : queue;
    }
}
