package dev.secondwind.policy;

import dev.secondwind.policy.Decision.Reason;
import java.time.Duration;
import java.util.List;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.ImmediateRequeueAmqpException;

/**
 * How one consumer treats its failures.
 *
 * @param ordered whether retries wait in place, so that no later message overtakes
 */
public record Policy(Schedule schedule, boolean ordered) {

    /**
     * @param failure already unwrapped
     * @param millisLeft until the message is no longer worth handling
     */
    public Decision decide(int attempt, Throwable failure, long millisLeft) {
        Duration delay = schedule.after(attempt);
        boolean instructed = false;
        for (Throwable t : Causes.chain(failure)) {
            if (t instanceof AmqpRejectAndDontRequeueException) {
                return new Decision.Park(Reason.REJECTED);
            } else if (t instanceof ImmediateAcknowledgeAmqpException) {
                return new Decision.Discard();
            } else if (t instanceof ImmediateRequeueAmqpException) {
                delay = delay == null ? null : Duration.ZERO;
                instructed = true;
                break;
            }
        }
        if (!instructed && Causes.isFatal(failure)) {
            return new Decision.Park(Reason.FATAL);
        }
        if (delay == null) {
            return new Decision.Park(Reason.EXHAUSTED);
        }
        return delay.toMillis() > millisLeft ? new Decision.Park(Reason.EXPIRED) : new Decision.Retry(delay);
    }

    /** The distinct delays that wait in the broker. */
    public List<Duration> brokerDelays() {
        return ordered
                ? List.of()
                : schedule.delays().stream()
                        .filter(delay -> !delay.isZero())
                        .distinct()
                        .toList();
    }
}
