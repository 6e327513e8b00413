package dev.secondwind.operations.job;

import com.rabbitmq.client.AMQP;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What the consumers have said about the messages that one job sent ahead. */
final class CanaryCheck {

    private final AtomicInteger succeeded = new AtomicInteger();
    private final ActiveJob job;
    private volatile @Nullable String failure;

    CanaryCheck(ActiveJob job) {
        this.job = job;
    }

    /** @param exception empty for a success */
    void receive(String exception) {
        if (exception.isEmpty()) {
            succeeded.incrementAndGet();
        } else {
            failure = exception;
        }
        job.wake();
    }

    /**
     * Waits for the verdict, and ends the job unless it is good. A consumer without the starter says nothing, so there
     * the canaries pass if they have left the queue and are not dead again when the time is up.
     */
    void awaitOutcome(BrokerQueues queues, TargetQueue target, long sent, Duration wait) {
        job.awaitWhile(() -> failure == null && succeeded.get() < sent, wait);
        job.stopIfCancelled();
        if (failure == null && succeeded.get() < sent) {
            if (target.route() != null || succeeded.get() > 0 || !isDrained(queues, target)) {
                throw stop("Only %d of %d canaries were handled within %s"
                        .formatted(succeeded.get(), sent, Durations.name(wait)));
            }
            queues.browsers().scan(queues.deadLetterQueue(target, false), letter -> {
                if (job.id().equals(OperatorCopier.canaryOf(letter.raw()))) {
                    failure = letter.exception().isEmpty() ? letter.reason() : letter.exception();
                }
            });
        }
        if (failure != null) {
            throw stop("A canary failed again (%s)".formatted(failure));
        }
    }

    private static boolean isDrained(BrokerQueues queues, TargetQueue target) {
        try (AdminChannels admin = queues.connection().admin()) {
            AMQP.Queue.DeclareOk queue = admin.find(target.queue());
            return queue != null && queue.getMessageCount() == 0;
        }
    }

    private static ActiveJob.EndedException stop(String why) {
        return new ActiveJob.EndedException(DeadLetterJob.State.STOPPED, why + ", so the rest stay where they are");
    }
}
