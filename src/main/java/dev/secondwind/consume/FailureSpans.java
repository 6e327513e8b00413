package dev.secondwind.consume;

import dev.secondwind.policy.Decision;
import io.micrometer.observation.Observation;
import io.micrometer.observation.transport.SenderContext;
import java.util.HashMap;
import java.util.Map;

/**
 * Gives each failed attempt a span with its error. The listener's own span cannot do that job: it has ended when an
 * async result fails, and retries in place all share one.
 */
final class FailureSpans {

    private FailureSpans() {}

    /** Also puts the trace on the copies, where the producer gave the message none, so that later attempts join it. */
    static void record(Delivery delivery, Throwable failure, Decision decision) {
        Observation attempt = delivery.called ? delivery.observation : delivery.line.attachment.observation();
        if (attempt == null) {
            return;
        }
        Map<String, Object> trace = new HashMap<>();
        SenderContext<Map<String, Object>> context =
                new SenderContext<>((carrier, name, value) -> trace.put(name, value));
        context.setCarrier(trace);
        String queue = delivery.covered().name();
        Observation.createNotStarted("secondwind.failed.attempt", () -> context, attempt.getObservationRegistry())
                .parentObservation(attempt)
                .contextualName(queue + " failure")
                .lowCardinalityKeyValue("queue", queue)
                .lowCardinalityKeyValue(
                        "outcome",
                        decision instanceof Decision.Retry
                                ? "retried"
                                : decision instanceof Decision.Park ? "parked" : "discarded")
                .highCardinalityKeyValue(
                        "secondwind.attempt", String.valueOf(delivery.received().attempt()))
                .start()
                .error(failure)
                .stop();
        delivery.received().joinTrace(trace);
    }
}
