package dev.secondwind.alert;

import dev.secondwind.concurrent.BackgroundTask;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.SharedByQueues;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Deletes dead letters that are older than their opt-in retention. A queue's TTL could not be set or changed later, so
 * this takes them off the head itself, and looks again only when the head is due.
 */
public final class Retention extends BackgroundTask implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(Retention.class);
    private static final Duration SHORTEST_REST = Duration.ofMillis(500);

    private final SharedByQueues<RetentionSweep> sweeps = new SharedByQueues<>();

    public Retention() {
        super("secondwind-retention", SHORTEST_REST);
    }

    @Override
    public void covered(CoveredQueue queue) {
        String dlq = queue.route().deadLetters().queue();
        Duration retention = queue.settings().retention();
        RetentionSweep sweep = sweeps.add(
                queue,
                dlq,
                () -> new RetentionSweep(queue.broker(), queue.route().deadLetterDeclaration(), retention));
        if (!sweep.agreeOn(retention)) {
            log.warn(
                    "The queues that share '%s' differ in dead-letter-retention, so the longest applies. Give them the same"
                            .formatted(dlq));
        }
        if (retention != null) {
            roundWithin(SHORTEST_REST);
        }
    }

    @Override
    public void released(CoveredQueue queue) {
        sweeps.remove(queue, queue.route().deadLetters().queue());
    }

    @Override
    protected void round() {
        for (RetentionSweep sweep : sweeps.values()) {
            sweep.runIfDue()
                    .ifPresent(next -> roundWithin(
                            Collections.max(List.of(SHORTEST_REST, Duration.between(Instant.now(), next)))));
        }
    }
}
