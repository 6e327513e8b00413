package dev.secondwind.operations.audit;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.broker.ConfirmedPublishes;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Keeps each job's latest counts in the audit queue, so that they outlive its instance and an outage of the broker. */
final class JobCheckpoints {

    /** A job writes less often as it ages, so that a long one does not push the others out of the queue. */
    private static final int AGE_PER_INTERVAL = 25;

    private static final Duration MAX_INTERVAL = Duration.ofMinutes(1);

    private record Written(DeadLetterJob job, ConfirmedPublishes publishes) {}

    private final AuditQueue audit;
    private final Map<String, Written> written = new ConcurrentHashMap<>();

    JobCheckpoints(AuditQueue audit) {
        this.audit = audit;
    }

    /** Writes a running job if it has got further and its interval is over. Does not block. */
    void offer(DeadLetterJob job) {
        written.compute(job.id(), (id, last) -> last == null || isDue(last, job) ? write(job) : last);
    }

    /** @param stored false to have the end written once the broker takes it */
    void ended(DeadLetterJob job, boolean stored) {
        if (stored) {
            written.remove(job.id());
        } else {
            written.put(job.id(), write(job));
        }
    }

    /** Writes again each end that the broker has refused, and tells of each that it has now taken. Does not block. */
    void retryEnds(Consumer<DeadLetterJob> taken) {
        written.forEach((id, last) -> {
            if (last.job().state().isOver() && !last.publishes().isOpen()) {
                boolean stored = last.publishes().refusal() == null;
                ended(last.job(), stored);
                if (stored) {
                    taken.accept(last.job());
                }
            }
        });
    }

    boolean isEmpty() {
        return written.isEmpty();
    }

    private Written write(DeadLetterJob job) {
        return new Written(job, audit.offer(JobRecords.of(job).raw()));
    }

    private static boolean isDue(Written last, DeadLetterJob job) {
        DeadLetterJob before = last.job();
        if (before.state().isOver() || last.publishes().isOpen()) {
            return false;
        }
        Instant now = job.updated();
        Duration since = Duration.between(before.updated(), now);
        boolean further = last.publishes().refusal() != null
                || before.state() != job.state()
                || before.matched() != job.matched()
                || before.done() != job.done();
        return further
                && (since.compareTo(MAX_INTERVAL) >= 0
                        || since.multipliedBy(AGE_PER_INTERVAL).compareTo(Duration.between(job.created(), now)) >= 0);
    }
}
