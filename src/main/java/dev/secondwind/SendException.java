package dev.secondwind;

import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** A message was not confirmed. Only {@link Reason#UNKNOWN} and {@link Reason#NACKED} leave open that it arrives. */
public final class SendException extends AmqpException {

    private static final long serialVersionUID = 1L;

    public enum Reason {
        /** The exchange does not exist, or no queue is bound with a matching key. */
        UNROUTABLE,
        /** The message converter, or a post-processor, threw. */
        UNCONVERTIBLE,
        /** The broker user may not write there. */
        FORBIDDEN,
        /** It is too large, or has a property that the broker does not accept. */
        INVALID,
        /** It never left: no node took it, too many were in flight, or its transaction rolled back. */
        NOT_SENT,
        /** A queue refused it, as a full one does. Other queues on the topic may have it. */
        NACKED,
        /** It left, and no answer came. It may have been stored, even more than once. */
        UNKNOWN
    }

    private final String messageId;
    private final Reason reason;
    private final int tries;

    public SendException(String text, String messageId, Reason reason, int tries, @Nullable Throwable cause) {
        super(text, cause);
        this.messageId = messageId;
        this.reason = reason;
        this.tries = tries;
    }

    /** Send it again under this id, so that consumers can tell a duplicate. */
    public String messageId() {
        return messageId;
    }

    public Reason reason() {
        return reason;
    }

    /** 1 if it was not retried, and 0 if it failed before the first try. */
    public int tries() {
        return tries;
    }
}
