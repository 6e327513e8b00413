package dev.secondwind.journal.query;

import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.format.JournalRecord;
import dev.secondwind.journal.format.JournalRecord.Checkpoint;
import dev.secondwind.journal.format.JournalRecord.QueueList;
import dev.secondwind.journal.format.WriterIdentity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One pass over the index. It keeps the offsets that may hold the answer, and the latest state of each instance. */
final class IndexScan {

    /** For late heartbeats, late batches and clocks that differ. */
    private static final long SLACK_MILLIS = 60_000;

    private static final int MAX_WARNINGS = 10;

    /** @param earliest no origin in these offsets is older */
    record IndexedRange(long from, long to, long earliest) {}

    /** What is known of one instance. */
    static final class Instance {
        final WriterIdentity source;
        List<DeclaredQueue> declaredQueues = List.of();
        long lastSeen;
        long lastDrop = Long.MIN_VALUE;

        /** When it first declared each binding of each queue; 0 where that was before the index begins. */
        final Map<String, Map<DeclaredBinding, Long>> boundSince = new HashMap<>();

        private boolean queuesAreDated = true;
        private boolean startIsLost;
        private boolean stopped;
        private long dropped;
        private long openUntil;
        private long openFrom;
        private long openTo;

        Instance(WriterIdentity source) {
            this.source = source;
        }

        /** A queue list has no time of its own, and a checkpoint follows each. */
        private void dateQueues(long at) {
            startIsLost |= lastSeen == 0 && queuesAreDated;
            if (!queuesAreDated) {
                for (DeclaredQueue declared : declaredQueues) {
                    Map<DeclaredBinding, Long> since =
                            boundSince.computeIfAbsent(declared.queue(), unused -> new HashMap<>());
                    declared.bindings().forEach(bound -> since.putIfAbsent(bound, startIsLost ? 0 : at));
                }
                queuesAreDated = true;
                startIsLost = false;
            }
        }

        boolean isLive(long now) {
            return !stopped && now - lastSeen < Checkpoint.INTERVAL.toMillis() + SLACK_MILLIS;
        }
    }

    private final Predicate<Checkpoint> wanted;
    private final long now;
    private final List<IndexedRange> matches = new ArrayList<>();
    private final Map<String, Instance> instances = new LinkedHashMap<>();
    private final Set<Instance> unbounded = new HashSet<>();
    private long start = Long.MAX_VALUE;

    IndexScan(Predicate<Checkpoint> wanted, long now) {
        this.wanted = wanted;
        this.now = now;
    }

    void accept(JournalRecord stored) {
        if (stored instanceof QueueList declaredQueues) {
            instance(declaredQueues).declaredQueues = declaredQueues.queues();
            instance(declaredQueues).queuesAreDated = false;
        } else if (stored instanceof Checkpoint point) {
            accept(point, instance(point));
        }
    }

    private void accept(Checkpoint point, Instance instance) {
        start = Math.min(start, point.at());
        instance.dateQueues(point.at());
        unbounded.remove(instance);
        if (point.to() >= 0) {
            if (wanted.test(point)) {
                matches.add(new IndexedRange(point.from(), point.to(), point.earliest()));
            }
            // An instance that died wrote nothing past the time that it had promised.
            for (Iterator<Instance> open = unbounded.iterator(); open.hasNext(); ) {
                Instance other = open.next();
                if (point.at() - SLACK_MILLIS > other.openUntil && point.to() >= other.openFrom) {
                    other.openTo = point.to();
                    open.remove();
                }
            }
        }
        instance.lastSeen = point.at();
        instance.stopped = point.stopping();
        instance.openUntil = point.until();
        instance.openFrom = point.to();
        if (point.until() != 0) {
            instance.openTo = Long.MAX_VALUE;
            unbounded.add(instance);
        }
        if (point.dropped() > 0) {
            instance.dropped += point.dropped();
            instance.lastDrop = point.at();
        }
    }

    long now() {
        return now;
    }

    /** When the oldest checkpoint was written; null if there is none. */
    @Nullable
    Instant start() {
        return start == Long.MAX_VALUE ? null : Instant.ofEpochMilli(start);
    }

    /** What the index points to, oldest origins first. */
    List<IndexedRange> matches() {
        return matches.stream()
                .sorted(Comparator.comparingLong(IndexedRange::earliest))
                .toList();
    }

    /** What no checkpoint covers yet, or ever will. Every question has to read these. */
    List<IndexedRange> unindexed() {
        return instances.values().stream()
                .filter(instance -> instance.openUntil != 0)
                .map(instance -> new IndexedRange(
                        instance.openFrom, instance.isLive(now) ? Long.MAX_VALUE : instance.openTo, Long.MIN_VALUE))
                .toList();
    }

    /** In the order in which they started. */
    Collection<Instance> instances() {
        return instances.values();
    }

    /** Why events from the given time on may be missing. */
    List<String> warnings(long since) {
        List<String> warnings = new ArrayList<>();
        for (Instance instance : instances.values()) {
            if (instance.dropped > 0 && instance.lastDrop >= since) {
                warnings.add("%s dropped %d events, the latest by %s."
                        .formatted(instance.source.label(), instance.dropped, Instant.ofEpochMilli(instance.lastDrop)));
            }
            if (!instance.stopped
                    && !instance.isLive(now)
                    && Math.max(instance.openUntil, instance.lastSeen + Checkpoint.INTERVAL.toMillis()) >= since) {
                warnings.add(
                        "%s has been silent since %s. It crashed or cannot write, so its last events may be missing."
                                .formatted(instance.source.label(), Instant.ofEpochMilli(instance.lastSeen)));
            }
        }
        return warnings.size() <= MAX_WARNINGS
                ? warnings
                : Stream.concat(
                                Stream.of(
                                        "%d earlier losses are not listed.".formatted(warnings.size() - MAX_WARNINGS)),
                                warnings.stream().skip(warnings.size() - MAX_WARNINGS))
                        .toList();
    }

    private Instance instance(JournalRecord stored) {
        return instances.computeIfAbsent(stored.source().instance(), unused -> new Instance(stored.source()));
    }
}
