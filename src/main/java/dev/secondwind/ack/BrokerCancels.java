package dev.secondwind.ack;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.impl.ChannelN;
import com.rabbitmq.client.impl.recovery.AutorecoveringChannel;
import dev.secondwind.internals.Internals;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.PublisherCallbackChannel;

/**
 * Tells that the broker has cancelled a consumer, as RabbitMQ 4.3 does at its consumer timeout. The client's callback
 * comes too late for a direct container: it waits behind the very call that took too long.
 */
public final class BrokerCancels {

    /** The client's own list, from which its I/O thread removes the consumer at once. */
    private final @Nullable Map<String, ?> consumers;

    private final Set<String> expected = ConcurrentHashMap.newKeySet();

    BrokerCancels(Channel channel) {
        Channel plain = channel instanceof PublisherCallbackChannel confirming ? confirming.getDelegate() : channel;
        plain = plain instanceof AutorecoveringChannel recovering ? recovering.getDelegate() : plain;
        this.consumers = plain instanceof ChannelN ? Internals.CHANNEL_CONSUMERS.find(plain) : null;
    }

    /** The broker has accepted this consumer. */
    public void watch(String consumerTag) {
        expected.add(consumerTag);
    }

    /** Must come before our own cancel. */
    public void ignore(String consumerTag) {
        expected.remove(consumerTag);
    }

    boolean any() {
        if (consumers != null) {
            for (String tag : expected) {
                // Asked again, as we may have cancelled it ourselves in between.
                if (!consumers.containsKey(tag) && expected.contains(tag)) {
                    return true;
                }
            }
        }
        return false;
    }
}
