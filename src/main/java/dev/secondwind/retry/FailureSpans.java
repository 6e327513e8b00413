package dev.secondwind.retry;

import dev.secondwind.ack.Delivery;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.policy.Decision;
import io.micrometer.observation.Observation;
import io.micrometer.observation.transport.SenderContext;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives each failed attempt a span with its error. The listener's own span cannot do that job: it has ended when an
 * async result fails, and retries in place all share one.
 */
final class FailureSpans {

    private FailureSpans() {}

    /** Also puts the trace on the copies, where the producer gave the message none, so that later attempts join it. */
    static void record(Delivery delivery, @Nullable Observation attempt, Throwable failure, Decision decision) {

        if (attempt == null) {
            return;
        }
        Map<String, Object> trace = new HashMap<>();
        SenderContext<Map<String, Object>> context =
                new SenderContext<>((carrier, name, value) -> trace.put(name, value));
        context.setCarrier(trace);
        String queue = delivery.queue().name();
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
                .error(StackTraces.printable(failure))
                .stop();
        delivery.received().joinTrace(trace);
    }
}
