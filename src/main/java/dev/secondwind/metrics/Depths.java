package dev.secondwind.metrics;

import dev.secondwind.publish.Threads;
import dev.secondwind.topology.Topology;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** The ready messages of queues on one broker. The broker is asked only when a gauge is read, so an unread one costs nothing. */
final class Depths {

    private static final Log log = LogFactory.getLog(Depths.class);

    /** Long enough for one scrape to ask once. */
    private static final long FRESH_NANOS = Duration.ofSeconds(2).toNanos();

    /** How long a whole scrape waits for a broker that does not answer. */
    private static final long PATIENCE_NANOS = Duration.ofSeconds(2).toNanos();

    private record Reading(long began, Map<String, Integer> counts, AtomicBoolean over) {}

    private final Topology topology;
    private final Set<String> queues = ConcurrentHashMap.newKeySet();
    private @Nullable Reading latest;
    private volatile long endedAt;

    Depths(Topology topology) {
        this.topology = topology;
    }

    void watch(String queue) {
        queues.add(queue);
    }

    /** NaN where the broker does not tell, as an old count would hide that. */
    double of(String queue) {
        Reading reading = reading();
        Threads.waitWhile(
                () -> !reading.over().get() && !reading.counts().containsKey(queue),
                Duration.ofNanos(reading.began() + PATIENCE_NANOS - System.nanoTime()));
        Integer count = reading.counts().get(queue);
        boolean stuck = !reading.over().get() && System.nanoTime() - reading.began() > PATIENCE_NANOS + FRESH_NANOS;
        return count == null || stuck ? Double.NaN : count;
    }

    private synchronized Reading reading() {
        Reading last = latest;
        if (last != null && (!last.over().get() || System.nanoTime() - endedAt < FRESH_NANOS)) {
            return last;
        }
        Reading next = new Reading(System.nanoTime(), new ConcurrentHashMap<>(), new AtomicBoolean());
        latest = next;
        Threads.detached("secondwind-depths", () -> {
            try {
                topology.count(queues, next.counts()::put);
            } catch (IOException e) {
                log.debug("Could not read the depths of the queues", e);
            } finally {
                endedAt = System.nanoTime();
                next.over().set(true);
            }
        });
        return next;
    }
}
