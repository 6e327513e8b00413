package dev.secondwind.operations.queues;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.control.Pauses;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.operations.browse.QueueBrowsers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.springframework.amqp.AmqpException;
import org.springframework.core.NestedExceptionUtils;

/** The overview of all target queues. A broker that does not answer is a problem in the rows of its queues. */
public final class QueueSummaries {

    private final TargetQueues targets;
    private final Pauses pauses;
    private final QueueWarnings warnings;
    private final Function<TargetQueue, BrokerQueues> brokers;

    public QueueSummaries(
            TargetQueues targets, Pauses pauses, QueueWarnings warnings, Function<TargetQueue, BrokerQueues> brokers) {
        this.targets = targets;
        this.pauses = pauses;
        this.warnings = warnings;
        this.brokers = brokers;
    }

    public List<QueueSummary> all() {
        List<QueueSummary> summaries = new ArrayList<>();
        Map<Broker, String> down = new HashMap<>();
        for (TargetQueue target : targets.all()) {
            String problem = down.get(target.broker());
            try {
                if (problem == null) {
                    summary(target).ifPresent(summaries::add);
                    continue;
                }
            } catch (AmqpException e) {
                problem = AdminChannels.refusal(e) == AMQP.ACCESS_REFUSED
                        ? StackTraces.message(e)
                        : "Cannot ask the broker: "
                                + StackTraces.headline(NestedExceptionUtils.getMostSpecificCause(e));
                if (AdminChannels.refusal(e) == 0) {
                    down.put(target.broker(), problem);
                }
            }
            summaries.add(new QueueSummary(
                    target.name(), null, null, null, null, target.deadLetterQueue(), null, null, problem, List.of()));
        }
        return summaries;
    }

    /** Empty for a queue that went with its listener. */
    private Optional<QueueSummary> summary(TargetQueue target) {
        BrokerQueues queues = brokers.apply(target);
        boolean paused = pauses.isPaused(target.broker(), target.queue());
        try (AdminChannels admin = queues.connection().admin()) {
            QueueSummary summary = summary(queues, admin, target, paused);
            if (targets.isReleased(target) && isGone(admin, target, summary)) {
                targets.forget(target);
                return Optional.empty();
            }
            return Optional.of(summary);
        }
    }

    private QueueSummary summary(BrokerQueues queues, AdminChannels admin, TargetQueue target, boolean paused) {
        String deadLetterQueue = target.deadLetterQueue();
        AMQP.Queue.DeclareOk main = admin.find(target.queue());
        Long deadLetters = queues.counts().deadLetters(admin, target);
        List<QueueSummary.Delay> delays = queues.counts().delays(admin, target);
        QueueBrowsers.Progress progress = queues.browsers().progress(deadLetterQueue);
        String absent = main == null ? target.queue() : deadLetters == null ? deadLetterQueue : null;
        QueueBrowsers.Unreturned unreturned =
                deadLetters == null ? null : queues.browsers().unreturned(deadLetterQueue, deadLetters);
        return new QueueSummary(
                target.name(),
                main == null ? 0L : main.getMessageCount(),
                main == null ? 0 : main.getConsumerCount(),
                paused,
                target.knowsItsRetries() ? delays : null,
                deadLetterQueue,
                unreturned != null ? unreturned.total() : requireNonNullElse(deadLetters, 0L),
                progress == null ? null : progress.read(),
                absent != null
                        ? "The queue '%s' does not exist".formatted(absent)
                        : unreturned != null ? unreturned.explanation(deadLetterQueue) : null,
                warnings.of(target, admin, paused && main != null ? main.getConsumerCount() : 0));
    }

    /** Whether the target's queue is deleted, and nothing of it is left for an operator. */
    private static boolean isGone(AdminChannels admin, TargetQueue target, QueueSummary summary) {
        List<QueueSummary.Delay> delays = summary.delays();
        return Objects.equals(summary.deadLetters(), 0L)
                && (delays == null || delays.stream().allMatch(delay -> delay.waiting() == 0))
                && admin.find(target.queue()) == null;
    }
}
