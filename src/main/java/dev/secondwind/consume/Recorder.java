package dev.secondwind.consume;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Received;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A real consumer. It keeps each raw delivery for its copy, and passes it to the container's consumer. */
final class Recorder implements com.rabbitmq.client.Consumer {

    final String realTag;

    /** Whether its valve cancelled it, which is none of the container's business. */
    volatile boolean replaced;

    private final com.rabbitmq.client.Consumer container;
    private final String containersTag;
    private final Line line;
    private final @Nullable CoveredQueue queue;

    Recorder(
            com.rabbitmq.client.Consumer container,
            String containersTag,
            String realTag,
            Line line,
            @Nullable CoveredQueue queue) {
        this.container = container;
        this.containersTag = containersTag;
        this.realTag = realTag;
        this.line = line;
        this.queue = queue;
    }

    @Override
    public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body)
            throws IOException {
        long tag = envelope.getDeliveryTag();
        if (queue == null) {
            line.gate.arrived(tag, new Delivery(line, tag, null, null));
            container.handleDelivery(containersTag, envelope, properties, body);
            return;
        }
        Received received = new Received(queue.home(), envelope, new Raw(properties, body), System.currentTimeMillis());
        line.gate.arrived(tag, new Delivery(line, tag, queue, received));
        container.handleDelivery(
                containersTag,
                received.listenersEnvelope(),
                received.listenersProperties(),
                received.raw().body());
    }

    @Override
    public void handleConsumeOk(String consumerTag) {
        // The valve has told the container, once.
    }

    @Override
    public void handleCancelOk(String consumerTag) {
        if (!replaced) {
            container.handleCancelOk(containersTag);
        }
    }

    @Override
    public void handleCancel(String consumerTag) throws IOException {
        container.handleCancel(containersTag);
    }

    @Override
    public void handleShutdownSignal(String consumerTag, ShutdownSignalException signal) {
        container.handleShutdownSignal(containersTag, signal);
    }

    @Override
    public void handleRecoverOk(String consumerTag) {
        container.handleRecoverOk(containersTag);
    }
}
