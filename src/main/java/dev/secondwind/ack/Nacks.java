package dev.secondwind.ack;

import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;

/** Every way of saying no to a message that the listener has had is a failed attempt. */
public final class Nacks {

    private Nacks() {}

    /** What a nack stands for, given the exception that followed it, if any. */
    public static Throwable asFailure(boolean requeue, @Nullable Throwable thrown) {
        if (requeue) {
            return thrown != null ? thrown : new AmqpException("The listener nacked the message");
        }
        return new AmqpRejectAndDontRequeueException("The listener rejected the message", thrown);
    }
}
