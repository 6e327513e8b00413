package dev.secondwind.operations.queues;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.broker.admin.OperationsConnection;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.QueueBrowsers;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.QueueLookup;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The queues of one broker as operators reach them: how full they are, and whether they can be browsed without harm. */
public final class BrokerQueues {

    private static final Duration RETURN_WAIT = Duration.ofSeconds(10);

    private final OperationsConnection connection;
    private final List<String> unlimited;
    private final QueueLookup lookup;
    private final QueueBrowsers browsers;
    private final QueueCounts counts;
    private final DeliveryLimits limits;

    public BrokerQueues(Broker broker, ControlExchange exchange, OperationSettings settings, boolean declare) {
        this.connection = new OperationsConnection(broker.factory());
        this.unlimited = settings.unlimited();
        this.lookup = new QueueLookup(declare);
        this.browsers = new QueueBrowsers(broker, connection, exchange);
        this.counts = new QueueCounts(browsers);
        this.limits = new DeliveryLimits(unlimited, lookup);
    }

    public OperationsConnection connection() {
        return connection;
    }

    public QueueBrowsers browsers() {
        return browsers;
    }

    QueueCounts counts() {
        return counts;
    }

    /**
     * The target's dead-letter queue, once it is known that browsing it finds all and deletes nothing.
     *
     * @param takesAll whether the caller means to give no message back
     * @throws IllegalStateException naming the cause and the fix, if that is not so
     */
    public BrowsableQueue deadLetterQueue(TargetQueue target, boolean takesAll) {
        try (AdminChannels admin = connection.admin()) {
            BrowsableQueue source = limits.deadLetters(admin, target);
            awaitUnreturned(admin, target);
            if (source.looksBeforeCopy() != BrowsableQueue.NEVER_COPIED && !takesAll) {
                requireCopies(admin, target);
            }
            return source;
        }
    }

    /** Those that are not empty. They need no check: a retry past a delivery limit is sent to wait again. */
    List<BrowsableQueue> delayQueues(TargetQueue target) {
        try (AdminChannels admin = connection.admin()) {
            return target.delayQueues().stream()
                    .filter(queue -> isOccupied(admin.find(queue)))
                    .map(queue -> new BrowsableQueue(queue, true, BrowsableQueue.NEVER_COPIED, false))
                    .toList();
        }
    }

    public long deadLetters(AdminChannels admin, TargetQueue target) {
        return requireNonNullElse(counts.deadLetters(admin, target), 0L);
    }

    /** Whether the queue is listed in {@code secondwind.dead-letters.unlimited}. */
    public boolean isUnlimited(String queue) {
        return unlimited.contains(queue);
    }

    /** Of a consumer's queue. */
    public Map<String, Object> arguments(AdminChannels admin, String queue) {
        return admin.call(
                channel -> lookup.arguments(channel.getConnection(), queue, Map.of(Arguments.TYPE, "quorum")));
    }

    public Map<String, Object> deadLetterArguments(AdminChannels admin, TargetQueue target) {
        return limits.arguments(admin, target);
    }

    private void awaitUnreturned(AdminChannels admin, TargetQueue target) {
        String queue = target.deadLetterQueue();
        BackOff.POLLING.pollWhile(() -> browsers.unreturned(queue, ready(admin, queue)) != null, RETURN_WAIT);
        QueueBrowsers.Unreturned unreturned = browsers.unreturned(queue, ready(admin, queue));
        if (unreturned != null) {
            throw new IllegalStateException(unreturned.explanation(queue));
        }
    }

    private void requireCopies(AdminChannels admin, TargetQueue target) {
        String queue = target.deadLetterQueue();
        String obstacle = browsers.copyObstacle();
        QueueBrowsers.CopyFailure last = browsers.copyFailure(queue);
        if (obstacle == null
                && last != null
                && browsers.progress(queue) == null
                && ready(admin, queue) != last.total()) {
            browsers.forgetCopyFailure(queue);
        } else if (obstacle == null && last != null) {
            obstacle = last.why();
        }
        if (obstacle != null) {
            throw new IllegalStateException(
                    ("'%s' is not read, as each look counts as a delivery. Its messages would need to be replaced by "
                                    + "fresh copies, and cannot be: %s. Mend that, or %s all of it. If it has no "
                                    + "delivery limit, list it in secondwind.dead-letters.unlimited")
                            .formatted(queue, obstacle, target.keyed() ? "discard" : "replay or discard"));
        }
    }

    private static long ready(AdminChannels admin, String queue) {
        AMQP.Queue.DeclareOk found = admin.find(queue);
        return found == null ? 0 : found.getMessageCount();
    }

    private static boolean isOccupied(AMQP.Queue.@Nullable DeclareOk queue) {
        return queue != null && queue.getMessageCount() + queue.getConsumerCount() > 0;
    }
}
