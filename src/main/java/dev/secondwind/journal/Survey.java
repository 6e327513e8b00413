package dev.secondwind.journal;

import dev.secondwind.journal.Stored.Checkpoint;
import dev.secondwind.journal.Stored.Roster;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One pass over the index. It keeps the places that may hold the answer, and the last word of each instance. */
final class Survey {

    /** For late heartbeats, late batches and clocks that differ. */
    private static final long SLACK_MILLIS = 60_000;

    private static final int MOST_WARNINGS = 10;

    /** @param earliest no origin in these offsets is older */
    record Stretch(long from, long to, long earliest) {}

    /** What is known of one instance. */
    static final class Writer {
        final Source source;
        List<Declared> roster = List.of();
        long lastSeen;
        long lastDrop = Long.MIN_VALUE;

        private boolean stopped;
        private long dropped;
        private long openUntil;
        private long openFrom;
        private long openTo;

        Writer(Source source) {
            this.source = source;
        }

        boolean isLive(long now) {
            return !stopped && now - lastSeen < Scribe.CHECKPOINT_INTERVAL.toMillis() + SLACK_MILLIS;
        }
    }

    private final Predicate<Checkpoint> wanted;
    private final long now;
    private final List<Stretch> matches = new ArrayList<>();
    private final Map<String, Writer> writers = new LinkedHashMap<>();
    private final Set<Writer> unbounded = new HashSet<>();
    private long start = Long.MAX_VALUE;

    Survey(Predicate<Checkpoint> wanted, long now) {
        this.wanted = wanted;
        this.now = now;
    }

    void accept(Stored stored) {
        if (stored instanceof Roster roster) {
            writer(roster).roster = roster.queues();
        } else if (stored instanceof Checkpoint point) {
            accept(point, writer(point));
        }
    }

    private void accept(Checkpoint point, Writer writer) {
        start = Math.min(start, point.at());
        unbounded.remove(writer);
        if (point.to() >= 0) {
            if (wanted.test(point)) {
                matches.add(new Stretch(point.from(), point.to(), point.earliest()));
            }
            // An instance that died wrote nothing past the time that it had promised.
            for (Iterator<Writer> open = unbounded.iterator(); open.hasNext(); ) {
                Writer other = open.next();
                if (point.at() - SLACK_MILLIS > other.openUntil && point.to() >= other.openFrom) {
                    other.openTo = point.to();
                    open.remove();
                }
            }
        }
        writer.lastSeen = point.at();
        writer.stopped = point.stopping();
        writer.openUntil = point.until();
        writer.openFrom = point.to();
        if (point.until() != 0) {
            writer.openTo = Long.MAX_VALUE;
            unbounded.add(writer);
        }
        if (point.dropped() > 0) {
            writer.dropped += point.dropped();
            writer.lastDrop = point.at();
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
    List<Stretch> matches() {
        return matches.stream()
                .sorted(Comparator.comparingLong(Stretch::earliest))
                .toList();
    }

    /** What no checkpoint covers yet, or ever will. Every question has to read these. */
    List<Stretch> unindexed() {
        return writers.values().stream()
                .filter(writer -> writer.openUntil != 0)
                .map(writer -> new Stretch(
                        writer.openFrom, writer.isLive(now) ? Long.MAX_VALUE : writer.openTo, Long.MIN_VALUE))
                .toList();
    }

    /** In the order in which they started. */
    Collection<Writer> writers() {
        return writers.values();
    }

    /** Why events from the given time on may be missing. */
    List<String> warnings(long since) {
        List<String> warnings = new ArrayList<>();
        for (Writer writer : writers.values()) {
            if (writer.dropped > 0 && writer.lastDrop >= since) {
                warnings.add("%s dropped %d events, the latest by %s."
                        .formatted(writer.source.label(), writer.dropped, Instant.ofEpochMilli(writer.lastDrop)));
            }
            if (!writer.stopped
                    && !writer.isLive(now)
                    && Math.max(writer.openUntil, writer.lastSeen + Scribe.CHECKPOINT_INTERVAL.toMillis()) >= since) {
                warnings.add(
                        "%s has been silent since %s. It crashed or cannot write, so its last events may be missing."
                                .formatted(writer.source.label(), Instant.ofEpochMilli(writer.lastSeen)));
            }
        }
        return warnings.size() <= MOST_WARNINGS
                ? warnings
                : Stream.concat(
                                Stream.of(
                                        "%d earlier losses are not listed.".formatted(warnings.size() - MOST_WARNINGS)),
                                warnings.stream().skip(warnings.size() - MOST_WARNINGS))
                        .toList();
    }

    private Writer writer(Stored stored) {
        return writers.computeIfAbsent(stored.source().instance(), unused -> new Writer(stored.source()));
    }
}
