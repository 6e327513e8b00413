package dev.secondwind.container;

import dev.secondwind.concurrent.Threads;
import java.time.Duration;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;

/**
 * Stops a container that consumes a covered queue past the ack gate. Start-up has announced retries for that queue, and
 * there would be none.
 */
final class GateCheck {

    private static final Log log = LogFactory.getLog(GateCheck.class);

    /** For the container to cancel its consumers, or the broker would deliver the message again and again. */
    private static final Duration TIME_TO_STOP = Duration.ofSeconds(1);

    private final AbstractMessageListenerContainer container;
    private final ContainerQueues queues;
    private volatile boolean mocked;

    GateCheck(AbstractMessageListenerContainer container, ContainerQueues queues) {
        this.container = container;
        this.queues = queues;
    }

    /** A mock channel has no connection, and nothing to gate. */
    void mockChannel() {
        mocked = true;
    }

    /** The container subscribes in a way that the gate does not know. */
    void subscribesUngated(String queue) {
        if (isCovered(queue)) {
            throw stop(queue, "its container subscribes in a way that this version of Second Wind does not know");
        }
    }

    /** The message came on a channel that is not ours. */
    void deliveredUngated(Message message) {
        String queue = message.getMessageProperties().getConsumerQueue();
        if (queue != null && isCovered(queue)) {
            RuntimeException refusal = stop(
                    queue,
                    "its container's connection factory was replaced after start-up. Set that in the container factory");
            if (container.isRunning()) {
                Threads.sleep(TIME_TO_STOP);
            }
            throw new ImmediateRequeueAmqpException(refusal);
        }
    }

    private boolean isCovered(String queue) {
        return !mocked && queues.covers(queue);
    }

    private RuntimeException stop(String queue, String why) {
        String text = "Failures on '%s' would get no retries, so its listener is stopped: %s".formatted(queue, why);
        if (container.isActive()) {
            log.error(text);
            Threads.detached("secondwind-stop", container::stop);
        }
        return new IllegalStateException(text);
    }
}
