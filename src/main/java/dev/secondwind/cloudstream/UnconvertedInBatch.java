package dev.secondwind.cloudstream;

import dev.secondwind.listener.ListenerCall;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.amqp.support.converter.MessageConversionException;
import org.springframework.cloud.function.context.config.MessageConverterHelper;
import org.springframework.integration.StaticMessageHeaderAccessor;

/** Spring Cloud Function leaves out of a batch what it cannot convert, and the container would ack it. This has it parked. */
public final class UnconvertedInBatch implements MessageConverterHelper {

    @Override
    public void postProcessBatchMessageOnFailure(org.springframework.messaging.Message<?> batch, int index) {
        ListenerCall call = ListenerCall.current();
        AtomicInteger attempt = StaticMessageHeaderAccessor.getDeliveryAttempt(batch);
        // The binder's own retries convert the same batch again.
        if (call != null && (attempt == null || attempt.get() <= 1)) {
            call.leftOut(
                    index,
                    new MessageConversionException(
                            "No converter could read the message as an element of the function's list"));
        }
    }
}
