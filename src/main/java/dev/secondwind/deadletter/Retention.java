package dev.secondwind.deadletter;

import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.control.Periodic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Deletes dead letters that are older than their opt-in retention. A queue's TTL could not be set or changed later, so
 * this takes them off the head itself, and looks again only when the head is due.
 */
public final class Retention extends Periodic implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(Retention.class);
    private static final Duration TICK = Duration.ofMillis(500);

    private final Map<List<Object>, Sweep> sweeps = new ConcurrentHashMap<>();

    public Retention() {
        super("secondwind-retention", TICK);
    }

    @Override
    public void covered(CoveredQueue queue) {
        String dlq = queue.route().deadLetters().queue();
        Duration retention = queue.settings().retention();
        Sweep sweep =
                sweeps.computeIfAbsent(List.of(queue.broker(), dlq), key -> new Sweep(queue.broker(), dlq, retention));
        if (!sweep.agreeOn(retention)) {
            log.warn(
                    "The queues that share '%s' differ in dead-letter-retention, so the longest applies. Give them the same"
                            .formatted(dlq));
        }
    }

    @Override
    protected void round() {
        sweeps.values().forEach(Sweep::runIfDue);
    }
}
