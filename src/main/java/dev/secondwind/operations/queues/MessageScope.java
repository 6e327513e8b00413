package dev.secondwind.operations.queues;

import dev.secondwind.DeadLetterOperations.QueueSummary.Delay;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.operations.browse.BrowsableQueue;
import java.util.List;
import org.springframework.util.Assert;

/** The messages that a search or a job is about: a consumer's dead letters, or its waiting retries. */
public record MessageScope(BrokerQueues queues, TargetQueue target, boolean waiting) {

    /** Names where the messages are, which several consumers may share. */
    public String source() {
        return waiting ? "retries of " + target.queue() : target.deadLetterQueue();
    }

    /** @see BrokerQueues#deadLetterQueue */
    public List<BrowsableQueue> sources(boolean takesAll) {
        Assert.state(
                !waiting || target.route() != null,
                () -> "The retries of '%s' cannot be seen from here, as this application does not consume that queue"
                        .formatted(target.name()));
        return waiting ? queues.delayQueues(target) : List.of(queues.deadLetterQueue(target, takesAll));
    }

    /** As the overview has it, with what a browser holds. */
    public long count() {
        try (AdminChannels admin = queues.connection().admin()) {
            if (!waiting) {
                return queues.deadLetters(admin, target);
            }
            return target.knowsItsRetries()
                    ? queues.counts().delays(admin, target).stream()
                            .mapToLong(Delay::waiting)
                            .sum()
                    : 0;
        }
    }

    /** Of the dead-letter queue, as far as its arguments tell. */
    public long lengthLimit() {
        try (AdminChannels admin = queues.connection().admin()) {
            return queues.deadLetterArguments(admin, target).get("x-max-length") instanceof Number most
                    ? most.longValue()
                    : Long.MAX_VALUE;
        }
    }

    /** Equal for the same messages, though the target's route or siblings may have changed. */
    public Key key() {
        return new Key(queues, source(), target.queue());
    }

    public record Key(BrokerQueues queues, String source, String queue) {}
}
