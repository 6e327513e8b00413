package dev.secondwind.control;

import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Tells a replay job, on whichever instance it runs, how the messages that it sent ahead have fared here. */
public final class CanaryReporter implements ConsumerObserver {

    public static final String TOPIC = "canaries";

    private final ControlExchanges exchanges;

    public CanaryReporter(ControlExchanges exchanges) {
        this.exchanges = exchanges;
    }

    @Override
    public void succeeded(CoveredQueue queue, ReceivedMessage message, long nanos) {
        report(queue, message, null);
    }

    @Override
    public void failed(CoveredQueue queue, ReceivedMessage message, long nanos, Throwable failure, Decision decision) {
        report(queue, message, failure);
    }

    private void report(CoveredQueue queue, ReceivedMessage message, @Nullable Throwable failure) {
        String job =
                message.arrival() == ReceivedMessage.Arrival.REPLAY ? OperatorCopier.canaryOf(message.raw()) : null;
        if (job != null) {
            String exception = failure == null ? "" : failure.getClass().getName();
            exchanges
                    .of(queue.broker())
                    .send(TOPIC, new ControlMessage("verdict", Map.of("job", job, "exception", exception)));
        }
    }
}
