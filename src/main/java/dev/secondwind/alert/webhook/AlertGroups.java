package dev.secondwind.alert.webhook;

import dev.secondwind.DeadLetter;
import dev.secondwind.alert.webhook.AlertGroup.Kind;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Counts dead letters by kind and says when each kind is due. Times are {@code nanoTime} values.
 *
 * <p>The latest letter of each unreported tally stays unfinished, and so in the broker. After a crash it raises the
 * alert again, though with a lower count.
 */
final class AlertGroups {

    /** Beyond this, a queue's kinds share one group. It bounds the requests and the unacked letters. */
    static final int MOST_KINDS_PER_QUEUE = 20;

    private static final int MOST_KINDS = 1_000;

    /** A tally, and what lets its latest letter go. */
    record Batch(AlertGroup tally, CompletableFuture<Void> latest) {}

    private static final class Group {
        @Nullable
        Batch open;

        long due;

        Group(long due) {
            this.due = due;
        }
    }

    private final long gather;
    private final long interval;
    private final Map<Kind, Group> groups = new HashMap<>();

    AlertGroups(Duration gather, Duration interval) {
        this.gather = gather.toNanos();
        this.interval = interval.toNanos();
    }

    synchronized CompletableFuture<Void> add(DeadLetter letter, long now) {
        return add(AlertGroup.of(kindOf(letter), letter), now);
    }

    synchronized CompletableFuture<Void> add(AlertGroup one, long now) {
        Batch batch = new Batch(one, new CompletableFuture<>());
        Group group = groups.computeIfAbsent(batch.tally().kind(), kind -> new Group(now));
        if (group.open == null && group.due - now < gather) {
            group.due = now + gather;
        }
        group.open = merge(group.open, batch);
        return batch.latest();
    }

    /** Removes the batch that has been due longest, and starts its kind's interval. */
    synchronized @Nullable Batch take(long now, boolean evenIfEarly) {
        groups.values().removeIf(group -> group.open == null && now - group.due >= 0);
        Group next = groups.values().stream()
                .filter(group -> group.open != null && (evenIfEarly || now - group.due >= 0))
                .min(Comparator.comparingLong(group -> group.due - now))
                .orElse(null);
        if (next == null) {
            return null;
        }
        Batch batch = next.open;
        next.open = null;
        next.due = now + interval;
        return batch;
    }

    /** A batch that was not accepted is due again, behind the others, so that it cannot hold them up for ever. */
    synchronized void putBack(Batch batch, long now) {
        Group group = groups.computeIfAbsent(batch.tally().kind(), kind -> new Group(now));
        group.open = group.open == null ? batch : merge(batch, group.open);
        group.due = now;
    }

    synchronized boolean hasUnreported() {
        return groups.values().stream().anyMatch(group -> group.open != null);
    }

    /** Forgets everything. The unfinished letters come again. */
    synchronized void clear() {
        groups.clear();
    }

    private static Batch merge(@Nullable Batch earlier, Batch later) {
        if (earlier == null) {
            return later;
        }
        earlier.latest().complete(null);
        return new Batch(earlier.tally().plus(later.tally()), later.latest());
    }

    private Kind kindOf(DeadLetter letter) {
        Kind kind = Kind.of(letter);
        if (groups.containsKey(kind)) {
            return kind;
        }
        if (groups.size() >= MOST_KINDS) {
            return new Kind("various", "various", "");
        }
        long ofQueue = groups.keySet().stream()
                .filter(other -> other.queue().equals(kind.queue()))
                .count();
        return ofQueue < MOST_KINDS_PER_QUEUE ? kind : new Kind(kind.queue(), "various", "");
    }
}
