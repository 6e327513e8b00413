package dev.secondwind.operations.snapshot;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.operations.queues.MessageScope;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ConcurrentLruCache;

/** One reading of a queue, as this instance knows it. */
final class Snapshot {

    static final Duration LIFETIME = Duration.ofHours(1);

    private static final int SEARCHES_KEPT = 8;

    /**
     * What every instance knows of it.
     *
     * @param depth what the broker counted, with the messages of other consumers
     * @param digest the sum of the refs, which tells two readings of the same count apart
     */
    record Header(String id, Instant readAt, int messages, long others, long depth, long digest) {

        boolean isExpired() {
            return readAt.plus(LIFETIME).isBefore(Instant.now());
        }
    }

    /** What only the instance that made it knows. The times are those of {@link System#nanoTime}. */
    record ReadStats(long began, long ended, long textBytes) {}

    /**
     * Its messages.
     *
     * @param whole false where they were read again, and some had left by then
     */
    record Content(SnapshotIndex index, boolean whole, ConcurrentLruCache<Selection, SearchResult> searches) {

        Content(SnapshotIndex index, boolean whole) {
            this(
                    index,
                    whole,
                    new ConcurrentLruCache<>(SEARCHES_KEPT, selection -> new SearchResult(index, selection)));
        }
    }

    final MessageScope scope;
    final Header header;
    final @Nullable ReadStats stats;

    /** The refs that jobs of this instance have removed since. */
    final List<long[]> removedHere = new CopyOnWriteArrayList<>();

    volatile @Nullable Content content;
    volatile boolean changed;

    /** Whether any job has removed messages since. */
    volatile boolean actedOn;

    /** Whether a job of another instance has, and only the broker's record says which. */
    volatile boolean actedOnElsewhere;

    /** Whether the queue was at its length limit; null until that is asked. */
    volatile @Nullable Boolean full;

    private volatile long watchedUntil = System.nanoTime();

    Snapshot(MessageScope scope, Header header, @Nullable ReadStats stats) {
        this.scope = scope;
        this.header = header;
        this.stats = stats;
    }

    /** Since the end of the reading. */
    Duration age() {
        return stats == null
                ? Duration.between(header.readAt(), Instant.now())
                : Duration.ofNanos(System.nanoTime() - stats.ended());
    }

    void watchFor(Duration time) {
        long until = System.nanoTime() + time.toNanos();
        if (until - watchedUntil > 0) {
            watchedUntil = until;
        }
    }

    boolean isWatched() {
        return !changed && watchedUntil - System.nanoTime() > 0;
    }

    DeadLetterPage.Snapshot view() {
        return new DeadLetterPage.Snapshot(header.id(), header.readAt(), header.messages(), changed);
    }
}
