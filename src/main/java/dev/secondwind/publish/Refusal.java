package dev.secondwind.publish;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.ShutdownSignalException;

/**
 * Why one try at publishing did not end in a clean confirm.
 *
 * @param detail a sentence for the operator, in the broker's words where it gave any
 */
public record Refusal(Kind kind, String detail) {

    public enum Kind {
        /** No queue matched. Not stored. */
        UNROUTABLE,
        /** The broker nacked it, as a full queue does. */
        NACKED,
        /** The user lacks a permission. Not stored. */
        FORBIDDEN,
        /** The exchange does not exist. Not stored. */
        NOT_FOUND,
        /** This message, and not its destination, is at fault: too large, or with a foreign user id. Not stored. */
        UNACCEPTABLE,
        /** There was no connection or channel to send it on. Not stored. */
        UNREACHABLE,
        /** It was sent, and the link broke or no confirm came. It may have been stored. */
        UNCONFIRMED
    }

    /** Reads the exception of a publish, or the signal with which its channel closed. */
    static Refusal of(Exception cause) {
        if (cause instanceof IllegalArgumentException) {
            return new Refusal(Kind.UNACCEPTABLE, String.valueOf(cause.getMessage()));
        }
        if (cause instanceof ShutdownSignalException signal && signal.getReason() instanceof AMQP.Channel.Close close) {
            String text = close.getReplyText();
            return switch (close.getReplyCode()) {
                case AMQP.ACCESS_REFUSED ->
                    new Refusal(Kind.FORBIDDEN, "the broker user needs the write permission: " + text);
                case AMQP.NOT_FOUND -> new Refusal(Kind.NOT_FOUND, text);
                case AMQP.PRECONDITION_FAILED -> new Refusal(Kind.UNACCEPTABLE, text);
                default -> new Refusal(Kind.UNCONFIRMED, text);
            };
        }
        return new Refusal(Kind.UNCONFIRMED, "the connection broke: " + cause);
    }
}
