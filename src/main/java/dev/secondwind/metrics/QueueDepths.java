package dev.secondwind.metrics;

import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.topology.Topology;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** The ready messages of queues on one broker. The broker is asked only when a gauge is read, so an unread one costs nothing. */
final class QueueDepths {

    private static final Log log = LogFactory.getLog(QueueDepths.class);

    /** Long enough for one scrape to ask once. */
    private static final long FRESH_NANOS = Duration.ofSeconds(2).toNanos();

    /** How long a whole scrape waits for a broker that does not answer. */
    private static final long PATIENCE_NANOS = Duration.ofSeconds(2).toNanos();

    private record Sample(long began, Map<String, Integer> counts, AtomicBoolean over) {}

    private final Topology topology;
    private final Supplier<Set<String>> queues;
    private final Signal progress = new Signal();
    private @Nullable Sample latest;
    private volatile long endedAt;

    QueueDepths(Topology topology, Supplier<Set<String>> queues) {
        this.topology = topology;
        this.queues = queues;
    }

    /** NaN where the broker does not tell, as an old count would hide that. */
    double of(String queue) {
        Sample sample = sample();
        progress.awaitWhile(
                () -> !sample.over().get() && !sample.counts().containsKey(queue),
                Duration.ofNanos(sample.began() + PATIENCE_NANOS - System.nanoTime()));
        Integer count = sample.counts().get(queue);
        boolean stuck = !sample.over().get() && System.nanoTime() - sample.began() > PATIENCE_NANOS + FRESH_NANOS;
        return count == null || stuck ? Double.NaN : count;
    }

    private synchronized Sample sample() {
        Sample last = latest;
        if (last != null && (!last.over().get() || System.nanoTime() - endedAt < FRESH_NANOS)) {
            return last;
        }
        Sample next = new Sample(System.nanoTime(), new ConcurrentHashMap<>(), new AtomicBoolean());
        latest = next;
        Threads.detached("secondwind-depths", () -> {
            try {
                topology.count(queues.get(), (queue, count) -> {
                    next.counts().put(queue, count);
                    progress.changed();
                });
            } catch (IOException e) {
                log.debug("Could not read the depths of the queues", e);
            } finally {
                endedAt = System.nanoTime();
                next.over().set(true);
                progress.changed();
            }
        });
        return next;
    }
}
