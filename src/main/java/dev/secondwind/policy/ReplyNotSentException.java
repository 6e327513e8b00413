package dev.secondwind.policy;

import org.jspecify.annotations.Nullable;

/**
 * The listener returned, and its reply could not be sent. It stands in for Spring's {@code ReplyFailureException}, whose
 * text quotes the reply.
 */
public final class ReplyNotSentException extends RuntimeException {

    private static final long serialVersionUID = 1;

    ReplyNotSentException(@Nullable Throwable cause) {
        super(
                "The listener's work was done, but its reply could not be sent. A replay does the work again",
                cause,
                true,
                false);
    }
}
