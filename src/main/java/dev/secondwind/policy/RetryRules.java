package dev.secondwind.policy;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.Verdict;
import dev.secondwind.policy.Decision.Reason;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.ImmediateRequeueAmqpException;

/**
 * How one consumer treats its failures.
 *
 * @param ordered whether retries wait in place, so that no later message overtakes
 * @param maxAge null if work is never too old
 * @param longestWait what every delay is cut to, which only tests lower
 */
public record RetryRules(
        Schedule schedule,
        boolean ordered,
        List<ExceptionRule> rules,
        @Nullable Duration maxAge,
        Duration longestWait) {

    /**
     * @param failure already unwrapped
     * @param verdict the listener's or a policy bean's, which goes before the rules
     * @param millisLeft until the message is no longer worth handling
     */
    public Decision decide(int attempt, Throwable failure, @Nullable Verdict verdict, long millisLeft) {
        if (verdict != null && verdict.kind() != Verdict.Kind.RETRY) {
            return verdict.kind() == Verdict.Kind.DISCARD ? new Decision.Discard() : new Decision.Park(Reason.REJECTED);
        }
        if (isWorkDone(failure)) {
            return new Decision.Park(Reason.FATAL);
        }
        Schedule applying = scheduleFor(failure);
        if (applying == null && verdict == null) {
            return new Decision.Park(Reason.FATAL);
        }
        Duration scheduled = requireNonNullElse(applying, schedule).after(attempt);
        if (scheduled == null) {
            return new Decision.Park(Reason.EXHAUSTED);
        }
        Duration delay = verdict == null ? scheduled : requireNonNullElse(verdict.delay(), scheduled);
        return delay.compareTo(Schedule.LONGEST_DELAY) > 0 || delay.toMillis() > millisLeft
                ? new Decision.Park(Reason.EXPIRED)
                : new Decision.Retry(
                        shortened(Duration.ofMillis(delay.plusNanos(999_999).toMillis())));
    }

    /** Whether it is an ordinary failure, which calling again at once might mend. */
    public boolean isTransient(Throwable failure) {
        return verdictIn(failure) == null && !isWorkDone(failure) && scheduleFor(failure) != null;
    }

    /** Whether only the reply failed. Nothing may then call the listener again, or roll its work back. */
    public static boolean isWorkDone(Throwable failure) {
        return Causes.find(Causes.unwrap(failure), ReplyNotSentException.class) != null;
    }

    /** Whether the listener only asked to be called later, which says nothing about an outage. */
    public static boolean isChosenWait(Throwable failure) {
        Verdict verdict = Causes.find(failure, Verdict.class);
        return verdict != null && verdict.delay() != null && verdict.getCause() == null;
    }

    /** What the listener asked for, by a verdict or one of Spring's control exceptions; the outermost counts. */
    public static @Nullable Verdict verdictIn(Throwable failure) {
        for (Throwable t : Causes.chain(failure)) {
            if (t instanceof Verdict verdict) {
                return verdict;
            } else if (t instanceof AmqpRejectAndDontRequeueException) {
                return Verdict.deadLetter("");
            } else if (t instanceof ImmediateAcknowledgeAmqpException) {
                return Verdict.discard("");
            } else if (t instanceof ImmediateRequeueAmqpException) {
                return Verdict.retryAfter(Duration.ZERO, "");
            }
        }
        return null;
    }

    /** The distinct delays that wait in the broker. */
    public List<Duration> brokerDelays() {
        return Stream.concat(
                        Stream.of(schedule),
                        rules.stream().map(ExceptionRule::schedule).filter(Objects::nonNull))
                .flatMap(each -> each.delays().stream())
                .filter(delay -> !ordered && !delay.isZero())
                .map(delay -> shortened(delay))
                .distinct()
                .toList();
    }

    private @Nullable Schedule scheduleFor(Throwable failure) {
        ExceptionRule rule = ExceptionRule.choose(rules, Causes.chain(failure));
        if (rule != null) {
            return rule.schedule();
        }
        return Causes.isFatal(failure) ? null : schedule;
    }

    private Duration shortened(Duration delay) {
        return Collections.min(List.of(delay, longestWait));
    }
}
