package dev.secondwind.operations.queues;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.operations.browse.QueueBrowsers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Counts the dead letters and waiting retries on one broker, with those that a browser holds. */
final class QueueCounts {

    /** The broker logs an error each time that it is asked for a missing queue, and most hop queues are. */
    private static final long MISSING_NANOS = Duration.ofSeconds(30).toNanos();

    private final QueueBrowsers browsers;
    private final Map<String, Long> missing = new ConcurrentHashMap<>();

    QueueCounts(QueueBrowsers browsers) {
        this.browsers = browsers;
    }

    /** Null if the dead-letter queue does not exist. */
    @Nullable
    Long deadLetters(AdminChannels admin, TargetQueue target) {
        return depth(admin, target.deadLetterQueue(), admin::find);
    }

    /** Of the delay queues that exist. */
    List<QueueSummary.Delay> delays(AdminChannels admin, TargetQueue target) {
        List<QueueSummary.Delay> delays = new ArrayList<>();
        for (String queue : target.delayQueues()) {
            Long waiting = depth(admin, queue, name -> findUnlessRecentlyMissing(admin, name));
            if (waiting != null) {
                delays.add(new QueueSummary.Delay(queue, waiting));
            }
        }
        return delays;
    }

    /** The broker counts only what no browser holds. */
    private @Nullable Long depth(
            AdminChannels admin, String queue, Function<String, AMQP.Queue.@Nullable DeclareOk> finder) {
        QueueBrowsers.Progress before = browsers.progress(queue);
        AMQP.Queue.DeclareOk found = finder.apply(queue);
        if (found == null) {
            return null;
        }
        if (before == null && found.getConsumerCount() > 0) {
            // A browser may have begun before this instance listened. It tells again within a moment.
            BackOff.POLLING.pollWhile(
                    () -> browsers.progress(queue) == null && admin.hasConsumers(queue),
                    QueueBrowsers.HEARTBEAT.multipliedBy(2));
            found = requireNonNullElse(admin.find(queue), found);
        }
        QueueBrowsers.Progress after = browsers.progress(queue);
        QueueBrowsers.Progress held = after != null ? after : before;
        return Math.max(found.getMessageCount(), held == null ? 0 : held.left());
    }

    private AMQP.Queue.@Nullable DeclareOk findUnlessRecentlyMissing(AdminChannels admin, String queue) {
        Long since = missing.get(queue);
        if (since != null && System.nanoTime() - since < MISSING_NANOS) {
            return null;
        }
        AMQP.Queue.DeclareOk found = admin.find(queue);
        if (found == null) {
            missing.put(queue, System.nanoTime());
        }
        return found;
    }
}
