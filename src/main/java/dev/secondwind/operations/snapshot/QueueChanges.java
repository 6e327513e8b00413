package dev.secondwind.operations.snapshot;

import dev.secondwind.broker.Broker;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.search.MaskedMessage;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.commons.logging.LogFactory;

/**
 * Marks the snapshots whose queue has changed, without reading a message: a look at even one would count as a delivery,
 * and move it to the back of a quorum queue. It knows of the count, and of the jobs and readings of all instances.
 */
final class QueueChanges {

    private static final String TOPIC = "snapshots";
    private static final String READ = "read";
    private static final String REMOVED = "removed";

    private final String instance = UUID.randomUUID().toString();
    private final SnapshotCache cache;

    private final Map<Broker, ControlExchange> exchanges = new ConcurrentHashMap<>();

    QueueChanges(SnapshotCache cache) {
        this.cache = cache;
    }

    void listen(Broker broker, ControlExchange exchange) {
        exchanges.put(broker, exchange);
        exchange.listen(TOPIC, message -> {
            if (!message.get("instance").equals(instance)) {
                of(broker, message.get("source")).forEach(snapshot -> receive(message, snapshot));
            }
        });
    }

    /** Asks the broker, unless the answer is known. */
    boolean check(Snapshot snapshot) {
        if (!snapshot.changed && (hasDueRetry(snapshot) || snapshot.scope.count() != snapshot.header.depth())) {
            snapshot.changed = true;
        }
        return snapshot.changed;
    }

    /** Called often, to see a count that moves and comes back. Returns whether any snapshot is still watched. */
    boolean watch() {
        for (Snapshot snapshot : cache.all()) {
            try {
                if (snapshot.isWatched() && !snapshot.scope.waiting()) {
                    check(snapshot);
                }
            } catch (RuntimeException e) {
                LogFactory.getLog(QueueChanges.class).debug("Cannot count a queue, which may change unseen", e);
                snapshot.changed = true;
            }
        }
        return cache.all().stream().anyMatch(one -> one.isWatched() && !one.scope.waiting());
    }

    /** A new snapshot, which is not yet among those kept. */
    void read(Snapshot fresh) {
        MessageScope scope = fresh.scope;
        ControlMessage message = send(scope, READ, String.valueOf(fresh.header.digest()));
        of(scope.target().broker(), scope.source()).forEach(older -> receive(message, older));
    }

    void removed(MessageScope scope, long[] refs) {
        of(scope.target().broker(), scope.source()).forEach(snapshot -> {
            snapshot.removedHere.add(refs);
            snapshot.actedOn = true;
            snapshot.changed = true;
        });
        send(scope, REMOVED, "");
    }

    private static boolean hasDueRetry(Snapshot snapshot) {
        Snapshot.Content content = snapshot.content;
        if (!snapshot.scope.waiting() || content == null || content.index().size() == 0) {
            return false;
        }
        Instant due = MaskedMessage.instant(content.index().time(content.index().row(0)));
        return due != null && due.isBefore(Instant.now());
    }

    private static void receive(ControlMessage message, Snapshot snapshot) {
        if (message.type().equals(REMOVED)) {
            snapshot.actedOnElsewhere = true;
            snapshot.actedOn = true;
            snapshot.changed = true;
        } else if (message.get("queue").equals(snapshot.scope.target().queue())
                && message.number("digest") != snapshot.header.digest()) {
            snapshot.changed = true;
        }
    }

    private ControlMessage send(MessageScope scope, String type, String digest) {
        ControlMessage message = new ControlMessage(
                type,
                Map.of(
                        "instance",
                        instance,
                        "source",
                        scope.source(),
                        "queue",
                        scope.target().queue(),
                        "digest",
                        digest));
        ControlExchange exchange = exchanges.get(scope.target().broker());
        if (exchange != null) {
            exchange.send(TOPIC, message);
        }
        return message;
    }

    private Stream<Snapshot> of(Broker broker, String source) {
        return cache.all().stream()
                .filter(one -> one.scope.target().broker().equals(broker)
                        && one.scope.source().equals(source));
    }
}
