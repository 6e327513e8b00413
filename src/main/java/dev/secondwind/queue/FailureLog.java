package dev.secondwind.queue;

import dev.secondwind.Verdict;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.policy.Durations;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.NestedExceptionUtils;

/** What the log says about one queue's failures. */
public final class FailureLog {

    private static final Log log = LogFactory.getLog(FailureLog.class);

    private final String queue;
    private final RateLimitedLog rateLimited = new RateLimitedLog(log::warn);

    public FailureLog(String queue) {
        this.queue = queue;
    }

    public void failed(ReceivedMessage message, Throwable failure, Decision decision) {
        boolean askedFor = decision instanceof Decision.Retry && Causes.find(failure, Verdict.class) != null;
        if (askedFor || decision instanceof Decision.Discard || !log.isWarnEnabled()) {
            return;
        }
        rateLimited.log(
                "failures with " + failure.getClass().getName() + " on '" + queue + "'",
                () -> "Attempt %d of %s failed, %s: %s"
                        .formatted(
                                message.attempt(),
                                describe(message),
                                decision instanceof Decision.Retry retry
                                        ? "next in " + Durations.name(retry.delay())
                                        : "parking it ("
                                                + ((Decision.Park) decision)
                                                        .reason()
                                                        .label() + ")",
                                StackTraces.headline(failure)),
                () -> StackTraces.render(failure));
    }

    public void failedAfterSettling(Throwable failure) {
        rateLimited.log(
                "late failures with " + failure.getClass().getName() + " on '" + queue + "'",
                () ->
                        "The listener on '%s' failed after its message was settled or its channel closed, so this does not count: %s"
                                .formatted(queue, StackTraces.headline(failure)),
                () -> StackTraces.render(failure));
    }

    public void bounced(ReceivedMessage message, String dlq) {
        rateLimited.log(
                "dead letters sent back from '" + dlq + "'",
                () ->
                        "'%s' sent %s back by itself, so it is parked again untouched. Remove that queue's TTL or length limit, and use delays instead"
                                .formatted(dlq, describe(message)),
                () -> "");
    }

    public void standsStill(ReceivedMessage message) {
        rateLimited.log(
                "messages on '" + queue + "' that are close to its delivery limit",
                () ->
                        "The broker would soon delete %s for its many deliveries, so consuming stops until its copy is stored. Mend what refuses the copy, or remove the message and restart"
                                .formatted(describe(message)),
                () -> "");
    }

    public void waitingKeysOverflow(String keys, String backlog) {
        rateLimited.log(
                "batches that overflowed '" + keys + "' or its backlog",
                () ->
                        "A broker policy with drop-head has pushed waiting messages out of '%s' or '%s'. If both were full, the broker has deleted some, and their keys go on without them. Exempt both queues from that policy"
                                .formatted(keys, backlog),
                () -> "");
    }

    public void cannotConsume(Throwable failure) {
        rateLimited.log(
                "failed tries to consume '" + queue + "'",
                () -> "Cannot consume '%s' in order, and will try again: %s"
                        .formatted(queue, StackTraces.headline(NestedExceptionUtils.getMostSpecificCause(failure))),
                () -> "");
    }

    public void outOfDeliveries(ReceivedMessage message) {
        log.warn(
                "Restarts have cut short the wait of %s so often that the broker could delete it at the next, so it is parked"
                        .formatted(describe(message)));
    }

    public void uncopyable(ReceivedMessage message, String why) {
        rateLimited.log(
                "messages on '" + queue + "' that cannot be copied",
                () -> "The broker takes no copy of %s (%s), so it dead-letters the original"
                        .formatted(describe(message), SafeText.line(why, 300)),
                () -> "");
    }

    private String describe(ReceivedMessage message) {
        return "message " + SafeText.line(message.messageId(), 100) + " on '" + queue + "'";
    }
}
