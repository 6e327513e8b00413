package dev.secondwind.container;

import dev.secondwind.broker.Broker;
import dev.secondwind.queue.CoveredQueue;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;

/**
 * The queues that are covered for one container, until it stops or drops them. Spring tells nobody that a container is
 * destroyed, so a stop counts as that, except for a listener that the application started with and still has.
 */
final class ContainerQueues {

    /** The Direct container consumes a queue that is added before it lists it. */
    private static final Duration UNTIL_LISTED = Duration.ofMinutes(1);

    private record Key(Broker broker, String queue) {}

    private static final class Entry {
        final ConsumedQueue consumed;
        final long since = System.nanoTime();
        boolean listed;

        Entry(ConsumedQueue consumed) {
            this.consumed = consumed;
        }
    }

    private final ContainerDescription description;
    private final AbstractMessageListenerContainer container;
    private final Set<ContainerQueues> withQueues;
    private final QueueCoverage coverage;
    private final boolean fromStartUp;
    private final BooleanSupplier registered;
    private volatile boolean started;

    /** Held while a queue is declared. Guards changes to the two collections. */
    private final ReentrantLock lock = new ReentrantLock();

    private final Map<Key, Entry> covered = new ConcurrentHashMap<>();
    private final Set<Key> leftAlone = new HashSet<>();

    /**
     * @param withQueues where this is listed while it has a covered queue
     * @param registered whether the application context still has the container
     */
    ContainerQueues(
            ContainerDescription description,
            QueueCoverage coverage,
            Set<ContainerQueues> withQueues,
            boolean fromStartUp,
            BooleanSupplier registered) {
        this.description = description;
        this.container = description.container();
        this.withQueues = withQueues;
        this.coverage = coverage;
        this.fromStartUp = fromStartUp;
        this.registered = registered;
    }

    /** Returns null for a queue that we leave alone. */
    @Nullable
    ConsumedQueue cover(Broker broker, String queue, Function<CoveredQueue, ConsumedQueue> withOrder)
            throws IOException {
        Key key = new Key(broker, queue);
        lock.lock();
        try {
            started |= container.isActive();
            Entry known = covered.get(key);
            if (known != null || leftAlone.contains(key)) {
                return known == null ? null : known.consumed;
            }
            CoveredQueue found = coverage.cover(broker, queue, description, true);
            if (found != null) {
                Entry entry = new Entry(withOrder.apply(found));
                entry.listed = lists(queue);
                covered.put(key, entry);
                withQueues.add(this);
                return entry.consumed;
            }
            if (!queue.startsWith("amq.")) {
                // Temporary queues can have a new name on each connection.
                leftAlone.add(key);
            }
            return null;
        } finally {
            lock.unlock();
        }
    }

    boolean isEmpty() {
        return covered.isEmpty();
    }

    boolean covers(String queue) {
        return covered.keySet().stream().anyMatch(key -> key.queue().equals(queue));
    }

    boolean isWanted(String queue) {
        return isInUse() && lists(queue);
    }

    /** Does not block: while a queue is being declared, it leaves the work to the next call. */
    void releaseUnwanted() {
        if (!lock.tryLock()) {
            return;
        }
        try {
            boolean inUse = isInUse();
            for (Map.Entry<Key, Entry> each : Map.copyOf(covered).entrySet()) {
                if (!inUse || isDropped(each.getValue())) {
                    covered.remove(each.getKey());
                    coverage.release(each.getValue().consumed.queue());
                }
            }
            if (covered.isEmpty()) {
                withQueues.remove(this);
            }
        } finally {
            lock.unlock();
        }
    }

    private boolean isInUse() {
        return container.isActive() || (fromStartUp && (!started || registered.getAsBoolean()));
    }

    private boolean isDropped(Entry entry) {
        boolean listed = lists(entry.consumed.queue().name());
        entry.listed |= listed;
        return !listed && (entry.listed || System.nanoTime() - entry.since > UNTIL_LISTED.toNanos());
    }

    private boolean lists(String queue) {
        return List.of(container.getQueueNames()).contains(queue);
    }
}
