package dev.secondwind.container;

import dev.secondwind.ack.ContainerState;
import dev.secondwind.config.KeyOrderSettings;
import dev.secondwind.config.QueueSettings;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;

/** Refuses the containers on which {@code ordered-by} cannot work, and gives the others a consumer for each parallel key. */
final class KeyOrderCheck {

    private KeyOrderCheck() {}

    /** @param known the queue with its arguments, if those are known */
    static void require(
            String queue, @Nullable Queue known, KeyOrderSettings settings, ContainerDescription description) {
        AbstractMessageListenerContainer container = description.container();
        if (Stream.of(container.getQueueNames()).anyMatch(other -> !other.equals(queue))) {
            throw refusal(queue, settings, "its container consumes other queues too. Give it a listener of its own");
        }
        if (container.isConsumerBatchEnabled() || new ContainerState(container).messagesPerAck() > 1) {
            throw refusal(
                    queue,
                    settings,
                    "its container acknowledges in batches, and a key has one message in hand at a time. Set batch-size or messagesPerAck to 1");
        }
        if (known != null && known.getArguments().containsKey("x-max-priority")) {
            throw refusal(
                    queue,
                    settings,
                    "it is a priority queue, in which an urgent message overtakes. Use a queue without x-max-priority");
        }
        if (description.isExclusive() && settings.parallelKeys() > 1) {
            throw refusal(
                    queue,
                    settings,
                    "Spring allows an exclusive listener only one consumer. Remove exclusive, as ordered-by has one active instance anyway");
        }
    }

    /** Order that was asked for must not be dropped without a word. A default applies only where it can. */
    static void requireNotLeftAlone(String queue, QueueSettings settings, String why) {
        KeyOrderSettings keyOrder = settings.keyOrder();
        if (keyOrder != null && !keyOrder.isDefault() && settings.disabledBy() == null) {
            throw refusal(queue, keyOrder, why);
        }
    }

    /** Before the container starts. */
    static void setConcurrency(AbstractMessageListenerContainer container, KeyOrderSettings settings) {
        int count = settings.parallelKeys();
        if (container instanceof SimpleMessageListenerContainer simple) {
            simple.setConcurrency(count + "-" + count);
        } else if (container instanceof DirectMessageListenerContainer direct) {
            direct.setConsumersPerQueue(count);
        }
    }

    private static IllegalStateException refusal(String queue, KeyOrderSettings settings, String why) {
        return new IllegalStateException("%s cannot work on '%s': %s".formatted(settings.property(), queue, why));
    }
}
