package dev.secondwind.operations.snapshot;

import dev.secondwind.operations.queues.MessageScope;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The snapshots that this instance knows, within its limits. The one that was used longest ago is the first to lose its
 * content, and then to be forgotten.
 */
final class SnapshotCache {

    private static final int MAX = 200;
    private static final int MAX_OF_ONE_QUEUE = 4;

    final ByteBudget heap;
    final ByteBudget disk;
    private final Map<String, Snapshot> kept = new LinkedHashMap<>(16, 0.75f, true);

    SnapshotCache(long heapBytes, long diskBytes) {
        this.heap = new ByteBudget(heapBytes, () -> emptyOldest(one -> one.content != null));
        this.disk = new ByteBudget(
                diskBytes,
                () -> emptyOldest(one -> {
                    Snapshot.Content content = one.content;
                    return content != null && content.index().usesDisk();
                }));
    }

    synchronized @Nullable Snapshot get(String id) {
        return kept.get(id);
    }

    synchronized List<Snapshot> all() {
        return new ArrayList<>(kept.values());
    }

    /** Of those that this instance made. */
    synchronized @Nullable Snapshot latest(MessageScope scope) {
        return kept.values().stream()
                .filter(one -> one.stats != null && one.scope.key().equals(scope.key()))
                .max(Comparator.comparingLong(one -> one.stats == null ? 0 : one.stats.ended()))
                .map(one -> kept.get(one.header.id()))
                .orElse(null);
    }

    synchronized Snapshot keepUnlessKnown(Snapshot snapshot) {
        Snapshot known = kept.get(snapshot.header.id());
        if (known == null) {
            keep(snapshot);
        }
        return known == null ? snapshot : known;
    }

    /** Also for one that has been given its content. */
    synchronized void keep(Snapshot snapshot) {
        Snapshot replaced = kept.put(snapshot.header.id(), snapshot);
        if (replaced != null && !replaced.equals(snapshot)) {
            close(replaced);
        }
        Predicate<Snapshot> sameScope =
                one -> one.content != null && one.scope.key().equals(snapshot.scope.key());
        if (kept.values().stream().filter(sameScope).count() > MAX_OF_ONE_QUEUE) {
            emptyOldest(sameScope);
        }
        if (kept.size() > MAX) {
            drop(kept.values().iterator().next());
        }
    }

    synchronized void dropAll(Predicate<Snapshot> which) {
        all().stream().filter(which).forEach(this::drop);
    }

    private synchronized boolean emptyOldest(Predicate<Snapshot> among) {
        Snapshot oldest = kept.values().stream().filter(among).findFirst().orElse(null);
        if (oldest != null) {
            close(oldest);
        }
        return oldest != null;
    }

    private void drop(Snapshot snapshot) {
        kept.remove(snapshot.header.id());
        close(snapshot);
    }

    /** A request that still uses it reads the texts from the broker. */
    private static void close(Snapshot snapshot) {
        Snapshot.Content content = snapshot.content;
        snapshot.content = null;
        if (content != null) {
            content.index().close();
        }
    }
}
