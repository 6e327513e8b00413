package dev.secondwind.operations.snapshot;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.SnapshotExpiredException;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.operations.queues.MessageScope;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Answers from snapshots, and decides which one a call gets that names none. */
public final class SnapshotSearches {

    /** How long a call that names no snapshot may be answered from the latest. */
    private static final Duration RECENT = Duration.ofMinutes(2);

    /** Up to here a reading is quick, and only a reading sees every change. */
    private static final int SMALL_MESSAGES = 2_000;

    private static final long SMALL_BYTES = 32 << 20;

    /** Long enough to last from one question to the next, for a page that keeps asking. */
    private static final Duration WATCHED = Duration.ofSeconds(10);

    private final Snapshots snapshots;

    /** The latest answer to what an overview asks. It outlasts its snapshot's content, so that large queues do not keep pushing each other out. */
    private final Map<MessageScope.Key, DeadLetterPage> overviews = new ConcurrentHashMap<>();

    public SnapshotSearches(Snapshots snapshots) {
        this.snapshots = snapshots;
    }

    public DeadLetterPage page(MessageScope scope, Selection selection, int size, @Nullable String page) {
        Assert.isTrue(size >= 1 && size <= 1_000, "size must be from 1 to 1,000");
        SearchResult.PageToken place = SearchResult.PageToken.parse(page);
        String id = selection.snapshot();
        Snapshot snapshot = id != null ? snapshots.named(scope, id) : page != null ? untouched(scope) : null;
        snapshot = snapshot != null ? snapshot : current(scope);
        boolean overview =
                size == 1 && page == null && selection.withSnapshot(null).equals(Selection.ALL);
        DeadLetterPage known = overview ? overviews.get(scope.key()) : null;
        if (known != null && known.snapshot().id().equals(snapshot.header.id())) {
            return new DeadLetterPage(
                    known.total(),
                    known.others(),
                    known.groups(),
                    known.timeline(),
                    known.messages(),
                    known.next(),
                    snapshot.view());
        }
        DeadLetterPage answer =
                snapshots.search(snapshot, selection).page(place, size, snapshot.header.others(), snapshot.view());
        if (overview) {
            overviews.put(scope.key(), answer);
        }
        return answer;
    }

    /** @param scopes the dead letters, and any waiting retries */
    public Detail detail(List<MessageScope> scopes, String id, @Nullable String snapshot) {
        Optional<Detail> found = Optional.empty();
        if (snapshot != null) {
            found = find(named(scopes, snapshot), id);
        } else {
            // A ref names one failure of a message, where an id may since have failed again.
            for (MessageScope scope : scopes) {
                found = found.or(() -> Optional.ofNullable(untouched(scope))
                        .flatMap(latest -> find(latest, id))
                        .filter(detail -> !id.equals(detail.message().id())));
            }
            for (MessageScope scope : scopes) {
                found = found.or(() -> find(current(scope), id));
            }
        }
        return found.orElseThrow(() -> new NoSuchElementException(
                "'%s' has no dead letter or waiting retry '%s'%s. It may have been replayed or discarded"
                        .formatted(
                                scopes.get(0).target().name(),
                                SafeText.line(id, 255),
                                snapshot == null ? "" : " in this snapshot")));
    }

    public DeadLetterPage.Snapshot status(List<MessageScope> scopes, String id) {
        Snapshot snapshot = named(scopes, id);
        snapshots.watch(snapshot, WATCHED);
        snapshots.changes().check(snapshot);
        return snapshot.view();
    }

    public DeadLetterPage.Snapshot fresh(MessageScope scope) {
        return watched(snapshots.latestOrNew(scope, latest -> false)).view();
    }

    /** However often it is asked, a queue is being read for only about a twentieth of the time. */
    public DeadLetterPage.Snapshot recent(MessageScope scope) {
        Snapshot latest = snapshots.latest(scope);
        return latest != null && (snapshots.isBeingRead(scope) || isRecentEnough(latest))
                ? latest.view()
                : watched(snapshots.latestOrNew(scope, this::isRecentEnough)).view();
    }

    private boolean isRecentEnough(Snapshot snapshot) {
        Duration rest = Duration.ofMillis(2_000 + snapshot.header.depth() + textBytes(snapshot) / 20_000);
        // Even without a sign of change, the messages may have been replaced by as many others.
        return snapshot.age().compareTo(snapshots.changes().check(snapshot) ? rest : rest.multipliedBy(5)) < 0;
    }

    private Snapshot current(MessageScope scope) {
        return watched(snapshots.latestOrNew(
                scope,
                latest -> isLarge(latest)
                        && latest.age().compareTo(RECENT) < 0
                        && !snapshots.changes().check(latest)
                        && !isFull(latest)));
    }

    /** The latest, if it is recent and no job has removed from it. Messages may have arrived since. */
    private @Nullable Snapshot untouched(MessageScope scope) {
        Snapshot latest = snapshots.latest(scope);
        return latest != null
                        && latest.content != null
                        && !latest.actedOn
                        && latest.age().compareTo(RECENT) < 0
                ? latest
                : null;
    }

    private Snapshot watched(Snapshot snapshot) {
        if (isLarge(snapshot)) {
            snapshots.watch(snapshot, RECENT.minus(snapshot.age()));
        }
        return snapshot;
    }

    /** Retries leave by themselves as others come, so their count says little. */
    private static boolean isLarge(Snapshot snapshot) {
        return !snapshot.scope.waiting()
                && (snapshot.header.depth() > SMALL_MESSAGES || textBytes(snapshot) > SMALL_BYTES);
    }

    private static long textBytes(Snapshot snapshot) {
        return snapshot.stats == null ? 0 : snapshot.stats.textBytes();
    }

    /** A full queue may drop a message for each that arrives, and its count never shows that. */
    private static boolean isFull(Snapshot snapshot) {
        Boolean full = snapshot.full;
        if (full == null) {
            full = snapshot.header.depth() >= snapshot.scope.lengthLimit();
            snapshot.full = full;
        }
        return full;
    }

    private Snapshot named(List<MessageScope> scopes, String id) {
        for (MessageScope scope : scopes) {
            Snapshot known = snapshots.kept(scope, id);
            if (known != null) {
                return known;
            }
        }
        try {
            return snapshots.named(scopes.get(0), id);
        } catch (SnapshotExpiredException e) {
            if (scopes.size() == 1) {
                throw e;
            }
            return snapshots.named(scopes.get(1), id);
        }
    }

    private Optional<Detail> find(Snapshot snapshot, String id) {
        return new SearchResult(snapshots.content(snapshot).index(), Selection.ofIds(id))
                .first(snapshot.scope.waiting());
    }
}
