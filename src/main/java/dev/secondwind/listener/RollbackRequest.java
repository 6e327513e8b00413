package dev.secondwind.listener;

import org.springframework.amqp.AmqpRejectAndDontRequeueException;

/** Makes a container roll its transaction back and reject the deliveries, which the gate then turns into retries. */
final class RollbackRequest extends AmqpRejectAndDontRequeueException {

    private static final long serialVersionUID = 1;

    RollbackRequest() {
        super(
                "The listener failed, so its transaction is rolled back. Second Wind logs the cause and retries",
                true,
                null);
    }

    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }
}
