package dev.secondwind.consume;

import dev.secondwind.Verdict;
import dev.secondwind.envelope.Text;
import dev.secondwind.envelope.Traces;
import dev.secondwind.log.StormLog;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.policy.Durations;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** What the log says about one queue's failures. */
final class FailureLog {

    private static final Log log = LogFactory.getLog(FailureLog.class);

    private final String queue;
    private final StormLog storm = new StormLog(log::warn);

    FailureLog(String queue) {
        this.queue = queue;
    }

    void failed(Delivery delivery, Throwable failure, Decision decision) {
        boolean askedFor = decision instanceof Decision.Retry && Causes.find(failure, Verdict.class) != null;
        if (askedFor || decision instanceof Decision.Discard || !log.isWarnEnabled()) {
            return;
        }
        storm.log(
                "failures with " + failure.getClass().getName() + " on '" + queue + "'",
                () -> "Attempt %d of %s failed, %s: %s"
                        .formatted(
                                delivery.received().attempt(),
                                describe(delivery),
                                decision instanceof Decision.Retry retry
                                        ? "next in " + Durations.name(retry.delay())
                                        : "parking it ("
                                                + ((Decision.Park) decision)
                                                        .reason()
                                                        .label() + ")",
                                Traces.headline(failure)),
                () -> Traces.render(failure));
    }

    void failedAfterSettling(Throwable failure) {
        storm.log(
                "late failures with " + failure.getClass().getName() + " on '" + queue + "'",
                () ->
                        "The listener on '%s' failed after its message was settled or its channel closed, so this does not count: %s"
                                .formatted(queue, Traces.headline(failure)),
                () -> Traces.render(failure));
    }

    void bounced(Delivery delivery, String dlq) {
        storm.log(
                "dead letters sent back from '" + dlq + "'",
                () ->
                        "'%s' sent %s back by itself, so it is parked again untouched. Remove that queue's TTL or length limit, and use delays instead"
                                .formatted(dlq, describe(delivery)),
                () -> "");
    }

    void standsStill(Delivery delivery) {
        storm.log(
                "messages on '" + queue + "' that are close to its delivery limit",
                () ->
                        "The broker would soon delete %s for its many deliveries, so consuming stops until its copy is stored. Mend what refuses the copy, or remove the message and restart"
                                .formatted(describe(delivery)),
                () -> "");
    }

    void uncopyable(Delivery delivery, String why) {
        storm.log(
                "messages on '" + queue + "' that cannot be copied",
                () -> "The broker takes no copy of %s (%s), so it dead-letters the original"
                        .formatted(describe(delivery), Text.line(why, 300)),
                () -> "");
    }

    private String describe(Delivery delivery) {
        return "message " + Text.line(delivery.received().messageId(), 100) + " on '" + queue + "'";
    }
}
