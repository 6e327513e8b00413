package dev.secondwind.consume;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Received;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Stands before the container's consumer, and keeps each raw delivery for its copy. */
final class Recorder implements com.rabbitmq.client.Consumer {

    private final com.rabbitmq.client.Consumer container;
    private final Line line;
    private final @Nullable CoveredQueue queue;

    Recorder(com.rabbitmq.client.Consumer container, Line line, @Nullable CoveredQueue queue) {
        this.container = container;
        this.line = line;
        this.queue = queue;
    }

    @Override
    public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body)
            throws IOException {
        long tag = envelope.getDeliveryTag();
        if (queue == null) {
            line.gate.arrived(tag, new Delivery(line, tag, null, null));
            container.handleDelivery(consumerTag, envelope, properties, body);
            return;
        }
        Received received = new Received(queue.home(), envelope, new Raw(properties, body), System.currentTimeMillis());
        line.gate.arrived(tag, new Delivery(line, tag, queue, received));
        container.handleDelivery(
                consumerTag,
                received.listenersEnvelope(),
                received.listenersProperties(),
                received.raw().body());
    }

    @Override
    public void handleConsumeOk(String consumerTag) {
        container.handleConsumeOk(consumerTag);
    }

    @Override
    public void handleCancelOk(String consumerTag) {
        container.handleCancelOk(consumerTag);
    }

    @Override
    public void handleCancel(String consumerTag) throws IOException {
        container.handleCancel(consumerTag);
    }

    @Override
    public void handleShutdownSignal(String consumerTag, ShutdownSignalException signal) {
        container.handleShutdownSignal(consumerTag, signal);
    }

    @Override
    public void handleRecoverOk(String consumerTag) {
        container.handleRecoverOk(consumerTag);
    }
}
