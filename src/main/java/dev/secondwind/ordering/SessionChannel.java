package dev.secondwind.ordering;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.ack.AckGate;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.RawMessage;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A channel of a session's own. Each delivery stays unacked until the action that comes with it is run. */
final class SessionChannel {

    /** Ample for a quorum queue to write an ack, which the broker never confirms. */
    private static final Duration ACK_WRITE_TIME = Duration.ofMillis(200);

    interface Receiver {
        /** @param ack does no I/O */
        void receive(Envelope envelope, RawMessage message, Runnable ack);
    }

    private final Channel channel;
    private final AckGate<Boolean> gate;
    private final Consumer<String> onLost;

    /**
     * @param earlier the channel whose acks go out first, so that a crash does not repeat its messages alone
     * @param onLost hears why the broker has taken the deliveries back
     */
    SessionChannel(Broker broker, int window, @Nullable SessionChannel earlier, Consumer<String> onLost)
            throws IOException {
        this.channel = AdminChannels.openOn(broker.factory());
        this.gate = earlier == null
                ? new AckGate<>(channel, false, broker.acks())
                : new AckGate<>(channel, earlier.gate, broker.acks());
        this.onLost = onLost;
        gate.prefetch(window);
        channel.addShutdownListener(signal -> {
            gate.forget();
            onLost.accept("its channel closed");
        });
    }

    /** Returns the consumer's tag. */
    String consume(
            String queue, int prefetch, boolean exclusive, @Nullable Map<String, Object> arguments, Receiver receiver)
            throws IOException {
        channel.basicQos(prefetch);
        return channel.basicConsume(queue, false, "", false, exclusive, arguments, consumer(receiver));
    }

    /** A quorum queue can still deliver just after a cancel. */
    void afterCancels(Receiver receiver) {
        channel.setDefaultConsumer(consumer(receiver));
    }

    void cancel(String consumerTag) throws IOException {
        channel.basicCancel(consumerTag);
    }

    /**
     * Sends every ack that is due, and waits until a close cannot undo it. After a burst of acks, the broker's channel
     * keeps the rest until the quorum queue has written the first ones, and a close discards what it keeps.
     */
    void settleAcks() {
        gate.flush(true);
        if (System.nanoTime() - gate.lastSent() < ACK_WRITE_TIME.toNanos()) {
            try {
                // Any round trip shows that the broker has read the acks. This one changes no running consumer.
                channel.basicQos(1);
                Threads.sleep(ACK_WRITE_TIME);
            } catch (IOException | ShutdownSignalException e) {
                onLost.accept("its channel closed");
            }
        }
    }

    /** Gives back what is unacked, all at once and in order. */
    void close() {
        AdminChannels.abort(channel);
    }

    private DefaultConsumer consumer(Receiver receiver) {
        return new DefaultConsumer(channel) {
            @Override
            public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body) {
                long tag = envelope.getDeliveryTag();
                gate.arrivedHeld(tag, true);
                receiver.receive(envelope, new RawMessage(properties, body), () -> gate.release(tag));
            }

            @Override
            public void handleCancel(String consumerTag) {
                onLost.accept("the broker cancelled its consumer");
            }
        };
    }
}
