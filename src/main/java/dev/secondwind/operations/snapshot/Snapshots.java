package dev.secondwind.operations.snapshot;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.SnapshotExpiredException;
import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.OnDemandTicker;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.browse.QueueBrowsers;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.search.MessageMasker;
import dev.secondwind.operations.snapshot.Snapshot.Content;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Makes snapshots, and finds them again: on this instance, or else through the broker's record of them. */
public final class Snapshots {

    private static final Duration WATCH_INTERVAL = Duration.ofMillis(500);
    private static final Duration EXPIRY_INTERVAL = Duration.ofSeconds(30);

    private final MessageMasker masker;
    private final SnapshotCache cache;
    private final SnapshotQueue records;
    private final QueueChanges changes;
    private final SnapshotReader reader;
    private final Map<MessageScope.Key, ReentrantLock> locks = new ConcurrentHashMap<>();

    /** On a thread of its own, as a count can wait long for a broker that is down. */
    private final OnDemandTicker watcher;

    private final OnDemandTicker expiry =
            new OnDemandTicker("secondwind-snapshot-expiry", EXPIRY_INTERVAL, this::dropExpired);

    public Snapshots(MessageMasker masker, OperationSettings settings, boolean declare) {
        this.masker = masker;
        this.cache = new SnapshotCache(Runtime.getRuntime().maxMemory() / 4, settings.snapshotDiskBytes());
        this.records = new SnapshotQueue(declare, settings.secrets());
        this.changes = new QueueChanges(cache);
        this.reader = new SnapshotReader(masker, cache);
        this.watcher = new OnDemandTicker("secondwind-snapshots", WATCH_INTERVAL, changes::watch);
    }

    public MessageMasker masker() {
        return masker;
    }

    /** From now on, the jobs and snapshots of this broker's other instances mark the snapshots here as changed. */
    public void listen(Broker broker, ControlExchange exchange) {
        changes.listen(broker, exchange);
    }

    QueueChanges changes() {
        return changes;
    }

    @Nullable
    Snapshot latest(MessageScope scope) {
        return cache.latest(scope);
    }

    /**
     * The latest snapshot if that will do, or else a new one. Callers that come together share a reading: one that began
     * after they asked, or that ended after they asked and has the queue's present count.
     */
    Snapshot latestOrNew(MessageScope scope, Predicate<Snapshot> willDo) {
        long asked = System.nanoTime();
        Runnable whileWaiting = QueueBrowsers.failAfterTimeout(scope.source());
        return withLock(scope, () -> {
            Snapshot latest = cache.latest(scope);
            Snapshot.ReadStats stats = latest == null ? null : latest.stats;
            boolean usable = latest != null
                    && stats != null
                    && latest.content != null
                    && (stats.began() - asked > 0
                            || (stats.ended() - asked > 0 && !changes.check(latest))
                            || willDo.test(latest));
            return latest != null && usable ? latest : read(scope, whileWaiting);
        });
    }

    boolean isBeingRead(MessageScope scope) {
        ReentrantLock lock = locks.get(scope.key());
        return lock != null && lock.isLocked();
    }

    /** Reads none of the scope's messages. */
    Snapshot named(MessageScope scope, String id) {
        Snapshot known = own(scope, id);
        if (known != null) {
            return known;
        }
        SnapshotQueue.Loaded loaded = load(scope, id);
        Snapshot snapshot = new Snapshot(scope, loaded.header(), null);
        snapshot.changed = loaded.changed();
        // What happened before this instance knew of it is only in the broker's record.
        snapshot.actedOnElsewhere = true;
        Snapshot kept = cache.keepUnlessKnown(snapshot);
        expiry.wake();
        return kept;
    }

    @Nullable
    Snapshot kept(MessageScope scope, String id) {
        Snapshot known = cache.get(id);
        return known != null && !known.header.isExpired() && known.scope.key().equals(scope.key()) ? known : null;
    }

    /** The first use of another instance's snapshot reads the queue, and keeps those of its messages that are there. */
    Content content(Snapshot snapshot) {
        Content known = snapshot.content;
        return known != null ? known : withLock(snapshot.scope, () -> restore(snapshot));
    }

    SearchResult search(Snapshot snapshot, Selection selection) {
        Selection conditions = selection.withSnapshot(null);
        Content content = content(snapshot);
        boolean known = content.searches().contains(conditions);
        SearchResult result = content.searches().get(conditions);
        // A text that matches nothing may be a secret, so not even its hash is stored.
        if (!known && content.whole() && !conditions.equals(Selection.ALL) && !result.isEmpty()) {
            records.addSearch(snapshot, conditions, result.positions());
        }
        return result;
    }

    /** What an action or an export may take. */
    public SelectedMessages select(MessageScope scope, Selection selection) {
        String id = selection.snapshot();
        SelectedMessages selected = new SelectedMessages(scope, selection, masker);
        if (id == null) {
            return selected;
        }
        Snapshot known = own(scope, id);
        Content content = known == null ? null : known.content;
        SnapshotQueue.Loaded loaded = records.load(scope, id, selection);
        if (loaded == null || loaded.header().isExpired()) {
            if (known == null || content == null || known.actedOnElsewhere) {
                throw expired();
            }
            return selected.among(found(content, selection), known.removedHere);
        }
        long[] found = loaded.found();
        return found != null
                ? selected.among(found, loaded.removed())
                : content != null
                        ? selected.among(found(content, selection), loaded.removed())
                        : selected.somewhereAmong(loaded.members(), loaded.removed());
    }

    public void removed(MessageScope scope, long[] refs) {
        changes.removed(scope, refs);
        records.addRemoved(scope, refs);
    }

    /** Shows the visitor each message that is there now, also those of other consumers. */
    public void scan(MessageScope scope, Consumer<StoredMessage> visitor) {
        reader.scan(scope, visitor);
    }

    /** Keeps counting the snapshot's queue for so long. */
    void watch(Snapshot snapshot, Duration time) {
        snapshot.watchFor(time);
        watcher.wake();
    }

    public void stop() {
        watcher.stop();
        expiry.stop();
        cache.dropAll(one -> true);
    }

    /** Returns whether any snapshot is left. */
    private boolean dropExpired() {
        cache.dropAll(one -> one.header.isExpired());
        return !cache.all().isEmpty();
    }

    private @Nullable Snapshot own(MessageScope scope, String id) {
        Snapshot any = cache.get(id);
        Assert.isTrue(
                any == null || any.scope.key().equals(scope.key()),
                () -> "snapshot is not of the %s of '%s'"
                        .formatted(
                                scope.waiting() ? "waiting retries" : "dead letters",
                                scope.target().name()));
        return kept(scope, id);
    }

    private static long[] found(Content content, Selection selection) {
        return content.searches().get(selection.withSnapshot(null)).refs();
    }

    private Snapshot read(MessageScope scope, Runnable whileWaiting) {
        long began = System.nanoTime();
        return reader.index(scope, whileWaiting, message -> true, (index, depth) -> {
            long[] refs = index.refs();
            Snapshot.Header header = new Snapshot.Header(
                    UUID.randomUUID().toString(),
                    Instant.now(),
                    index.size(),
                    depth - index.size(),
                    depth,
                    LongStream.of(refs).sum());
            records.addSnapshot(scope, header, refs);
            Snapshot made =
                    new Snapshot(scope, header, new Snapshot.ReadStats(began, System.nanoTime(), index.textBytes()));
            made.content = new Content(index, true);
            changes.read(made);
            cache.keep(made);
            expiry.wake();
            return made;
        });
    }

    private Content restore(Snapshot snapshot) {
        Content content = snapshot.content;
        if (content != null) {
            return content;
        }
        MessageScope scope = snapshot.scope;
        SnapshotQueue.Loaded loaded = load(scope, snapshot.header.id());
        HashCounts members = new HashCounts(loaded.members());
        loaded.removed().forEach(members::takeAll);
        SnapshotIndex there = reader.index(
                scope,
                QueueBrowsers.failAfterTimeout(scope.source()),
                one -> members.take(one.ref()),
                (index, depth) -> index);
        content = new Content(there, there.size() == snapshot.header.messages());
        if (!content.whole()) {
            snapshot.changed = true;
        }
        snapshot.content = content;
        cache.keep(snapshot);
        expiry.wake();
        return content;
    }

    private SnapshotQueue.Loaded load(MessageScope scope, String id) {
        SnapshotQueue.Loaded loaded = records.load(scope, id, Selection.ALL);
        if (loaded == null || loaded.header().isExpired()) {
            throw expired();
        }
        return loaded;
    }

    private <T> T withLock(MessageScope scope, Supplier<T> work) {
        ReentrantLock lock = locks.computeIfAbsent(scope.key(), key -> new ReentrantLock(true));
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    private static SnapshotExpiredException expired() {
        return new SnapshotExpiredException(
                ("This snapshot of the queue is no longer kept, so read again. A snapshot lasts an hour at most, and other "
                                + "instances can use it only while the broker's queue '%s' holds it")
                        .formatted(SnapshotQueue.NAME));
    }
}
