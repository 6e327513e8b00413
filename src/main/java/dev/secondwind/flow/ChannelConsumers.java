package dev.secondwind.flow;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import dev.secondwind.ack.ConsumerChannel;
import java.io.IOException;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/** The consumers of one channel, which share its prefetch setting and its delivery tags. */
public final class ChannelConsumers {

    private final ConsumerChannel channel;
    private final Prefetch prefetch;
    private final Set<BrokerConsumer.Owner> owners = ConcurrentHashMap.newKeySet();
    private final ReentrantLock subscribing = new ReentrantLock();

    public ChannelConsumers(ConsumerChannel channel, Prefetch prefetch) {
        this.channel = channel;
        this.prefetch = prefetch;
        // A quorum queue can still deliver just after a cancel, and the client would close the connection over that.
        channel.raw().setDefaultConsumer(new DefaultConsumer(channel.raw()) {
            @Override
            public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body)
                    throws IOException {
                for (BrokerConsumer.Owner owner : owners) {
                    BrokerConsumer previous = owner.previous();
                    if (previous != null && previous.tag().equals(consumerTag)) {
                        previous.handleDelivery(consumerTag, envelope, properties, body);
                        return;
                    }
                }
                channel.arrivedUncovered(envelope.getDeliveryTag()).reject(true);
            }
        });
    }

    Prefetch prefetch() {
        return prefetch;
    }

    void add(BrokerConsumer.Owner owner) {
        owners.add(owner);
    }

    void remove(BrokerConsumer.Owner owner) {
        owners.remove(owner);
    }

    /** Starts a real consumer with its own prefetch, and leaves the channel's as the container set it. */
    void subscribe(ConsumeRequest request, BrokerConsumer consumer) throws IOException {
        int channels = prefetch.real(request.prefetch());
        int own = consumer.size() == Window.UNLIMITED ? 0 : consumer.size();
        subscribing.lock();
        try {
            // The narrowest consumer is the first to run out of credit.
            channel.gate()
                    .prefetch(owners.stream()
                            .map(BrokerConsumer.Owner::live)
                            .filter(Objects::nonNull)
                            .mapToInt(live -> Math.min(live.size(), Window.WIDEST))
                            .min()
                            .orElse(own));
            if (own != channels) {
                channel.raw().basicQos(own);
            }
            consumer.subscribe(request);
            if (own != channels) {
                channel.raw().basicQos(channels);
            }
        } finally {
            subscribing.unlock();
        }
    }

    /** Whether the consumer's whole window has arrived, so that the broker can send it nothing before the next ack. */
    boolean isFull(BrokerConsumer consumer) {
        return owners.size() == 1 && channel.gate().unacked(consumer.firstTag()) >= consumer.size();
    }
}
