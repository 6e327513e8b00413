package dev.secondwind.operations;

import com.rabbitmq.client.AMQP;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.control.Wire;
import dev.secondwind.envelope.Reissuer;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What the consumers have said about the messages that one job sent ahead. */
final class Canary {

    private final AtomicInteger succeeded = new AtomicInteger();
    private volatile @Nullable String failure;

    /** @param exception empty for a success */
    void hear(String exception) {
        if (exception.isEmpty()) {
            succeeded.incrementAndGet();
        } else {
            failure = exception;
        }
    }

    /**
     * Waits for the verdict, and ends the job unless it is good. A consumer without the starter says nothing, so there
     * the canaries pass if they have left the queue and are not dead again when the time is up.
     */
    void judge(Run run, Desk desk, Target target, long sent, Duration wait) {
        Threads.waitWhile(() -> failure == null && succeeded.get() < sent && !run.isCancelled(), wait);
        run.stopIfCancelled();
        if (failure == null && succeeded.get() < sent) {
            if (target.route() != null || succeeded.get() > 0 || !isDrained(target)) {
                throw stop("Only %d of %d canaries were handled within %s"
                        .formatted(succeeded.get(), sent, Durations.name(wait)));
            }
            desk.readers().scan(target.deadLetterQueue(), false, letter -> {
                if (run.id().equals(Reissuer.canaryOf(letter.raw()))) {
                    failure = letter.exception().isEmpty() ? letter.reason() : letter.exception();
                }
            });
        }
        if (failure != null) {
            throw stop("A canary failed again (%s)".formatted(failure));
        }
    }

    private static boolean isDrained(Target target) {
        try (Wire wire = new Wire(target.broker())) {
            AMQP.Queue.DeclareOk queue = wire.find(target.queue());
            return queue != null && queue.getMessageCount() == 0;
        }
    }

    private static Run.Ended stop(String why) {
        return new Run.Ended(DeadLetterJob.State.STOPPED, why + ", so the rest stay where they are");
    }
}
