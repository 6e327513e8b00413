package dev.secondwind.operations.browse;

import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** The broker took the held messages back: it has a consumer timeout, or the connection or the queue is gone. */
public final class BrowseAbortedException extends AmqpException {

    private static final long serialVersionUID = 1;

    public BrowseAbortedException(String queue, @Nullable Object why) {
        super("The broker ended the reading of '%s' (%s). What was not finished is still there".formatted(queue, why));
    }
}
