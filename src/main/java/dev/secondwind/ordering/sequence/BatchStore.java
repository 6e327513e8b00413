package dev.secondwind.ordering.sequence;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Knows every batch in the side queues by its key and number, and writes new ones. A batch is acked only when all its
 * messages are done, or when the broker has confirmed another copy of them.
 */
final class BatchStore {

    /** What became of a batch that arrived. */
    enum Arrival {
        KNOWN,
        /** An earlier session published it so late that this one has not counted on it. It is not acked. */
        LATE
    }

    private final SideQueues broker;
    private final LongSupplier clock;
    private final long session;
    private final Consumer<String> onConfirmed;
    private final Map<String, StoredKey> keys = new HashMap<>();
    private final Set<BatchInHand> near = new LinkedHashSet<>();
    private final Set<BatchInHand> far = new LinkedHashSet<>();
    private long nearBytes;
    private long inBacklog;
    private long finished;
    private int unconfirmed;
    private int blockedKeys;

    /** Above every number and version so far. Starting from the time keeps it above those of keys that are long done. */
    private long counter;

    BatchStore(SideQueues broker, LongSupplier clock, long session, Consumer<String> onConfirmed) {
        this.broker = broker;
        this.clock = clock;
        this.session = session;
        this.onConfirmed = onConfirmed;
        this.counter = clock.getAsLong() << 20;
    }

    /** Null unless the key has a batch. */
    @Nullable
    StoredKey find(String key) {
        StoredKey stored = keys.isEmpty() ? null : keys.get(key);
        return stored == null || stored.numbers.isEmpty() ? null : stored;
    }

    /** Also those whose batches are done, and not yet confirmed. */
    Collection<StoredKey> all() {
        return keys.values();
    }

    Set<BatchInHand> inHand(SideQueue from) {
        return from == SideQueue.KEYS ? near : far;
    }

    int blockedKeys() {
        return blockedKeys;
    }

    long nearBytes() {
        return nearBytes;
    }

    long inBacklog() {
        return inBacklog;
    }

    /** How many batches this session has seen to their end. */
    long finished() {
        return finished;
    }

    boolean isConfirmed() {
        return unconfirmed == 0;
    }

    /** @param learning whether the session is still finding out what the side queues hold */
    Arrival arrived(BatchInHand arrived, boolean learning) {
        WaitingBatch batch = arrived.batch;
        boolean ours = batch.writer() == session;
        StoredKey stored = keys.get(batch.key());
        if (ours && arrived.from == SideQueue.BACKLOG && stored != null && stored.inBacklog > 0) {
            stored.inBacklog--;
            inBacklog--;
        }
        boolean known = stored != null && stored.numbers.contains(batch.number());
        long newest = stored == null ? 0 : stored.status(batch.number()).version();
        if (!ours && (!known || batch.status().version() > newest)) {
            if (!learning) {
                return Arrival.LATE;
            }
            stored = keys.computeIfAbsent(batch.key(), key -> new StoredKey(key, clock.getAsLong()));
            BatchInHand outdated = stored.inHand.get(batch.number());
            if (outdated != null) {
                letGo(stored, outdated);
                outdated.ack.run();
            }
            add(stored, batch);
            counter = Math.max(counter, Math.max(batch.number(), batch.status().version()) + 1);
            take(stored, arrived);
        } else if (stored == null || !known) {
            // A duplicate of one that is done.
            arrived.ack.run();
        } else if (batch.status().version() < newest) {
            ackWhenConfirmed(stored, arrived.ack);
        } else {
            take(stored, arrived);
        }
        return Arrival.KNOWN;
    }

    private void add(StoredKey stored, WaitingBatch batch) {
        boolean wasBlocked = stored.isBlocked();
        stored.add(batch);
        blockedKeys += !wasBlocked && stored.isBlocked() ? 1 : 0;
    }

    private void take(StoredKey stored, BatchInHand arrived) {
        long number = arrived.batch.number();
        stored.firstIsComing &= number != stored.numbers.first();
        BatchInHand twin = stored.inHand.get(number);
        if (twin != null) {
            // The broker may have taken the earlier delivery back and sent it again, so the later one is kept.
            letGo(stored, twin);
            twin.continueAs(arrived);
        }
        BatchInHand kept = twin == null ? arrived : twin;
        stored.inHand.put(number, kept);
        inHand(kept.from).add(kept);
        nearBytes += kept.from == SideQueue.KEYS ? kept.bytes : 0;
    }

    /** Adds a batch behind the key's others. The caller has no other new batch of this key on its way. */
    void append(String key, WaitingBatch.Status status, List<KeyedMessage> messages, boolean suspect, Runnable stored) {
        StoredKey part = keys.computeIfAbsent(key, none -> new StoredKey(key, clock.getAsLong()));
        long fresh = counter++;
        long number = part.lastAppended == 0 ? fresh : part.lastAppended + 1;
        part.lastAppended = number;
        WaitingBatch batch = new WaitingBatch(
                key,
                number,
                session,
                suspect ? WaitingBatch.SUSPECT_AT : 0,
                status.equals(WaitingBatch.Status.NONE) ? status : status.withVersion(counter++),
                messages);
        add(part, batch);
        boolean deep = part.inBacklog > 0 || !part.numbers.isAmongFirst(number, SequenceLimits.BATCHES_AHEAD);
        publish(part, batch, deep ? SideQueue.BACKLOG : SideQueue.KEYS, stored);
    }

    /** Replaces the key's first batch, which is in hand. */
    void rewrite(StoredKey stored, WaitingBatch.Status status, List<KeyedMessage> messages, Runnable confirmed) {
        BatchInHand old = requireNonNull(stored.first());
        stored.depth += messages.size() - old.rest().size();
        replace(stored, old, status.withVersion(counter++), messages, SideQueue.KEYS, confirmed);
    }

    /** Publishes what is left of the batch again, so that this delivery of it can be acked. */
    void move(BatchInHand batch, SideQueue to) {
        StoredKey stored = requireNonNull(keys.get(batch.batch.key()));
        WaitingBatch.Status status = stored.status(batch.batch.number());
        if (hasChanged(batch)) {
            status = status.withCalls(batch.position > 0 ? 0 : status.calls()).withVersion(counter++);
        }
        replace(stored, batch, status, batch.rest(), to, () -> {});
    }

    /** Whether the broker's copy is out of date. */
    boolean hasChanged(BatchInHand batch) {
        return batch.position > 0
                || !requireNonNull(keys.get(batch.batch.key()))
                        .status(batch.batch.number())
                        .equals(batch.batch.status());
    }

    private void replace(
            StoredKey stored,
            BatchInHand old,
            WaitingBatch.Status status,
            List<KeyedMessage> messages,
            SideQueue to,
            Runnable confirmed) {
        letGo(stored, old);
        WaitingBatch batch = new WaitingBatch(
                stored.key, old.batch.number(), session, old.batch.interruptions(), status, List.copyOf(messages));
        stored.remember(batch);
        // Only the ack, so that the old batch's bodies can be collected.
        Runnable ack = old.ack;
        publish(stored, batch, to, () -> {
            ack.run();
            confirmed.run();
        });
    }

    /** All messages of the key's first batch are done. */
    void finishFirst(StoredKey stored) {
        BatchInHand done = requireNonNull(stored.first());
        letGo(stored, done);
        boolean wasBlocked = stored.isBlocked();
        stored.removeFirst();
        blockedKeys -= wasBlocked && !stored.isBlocked() ? 1 : 0;
        done.ack.run();
        finished++;
        forgetIfDone(stored);
    }

    private void publish(StoredKey stored, WaitingBatch batch, SideQueue to, Runnable confirmed) {
        if (to == SideQueue.BACKLOG) {
            stored.inBacklog++;
            inBacklog++;
        } else {
            stored.firstIsComing |= batch.number() == stored.numbers.first();
        }
        stored.unconfirmed++;
        unconfirmed++;
        broker.publish(batch, to, () -> {
            unconfirmed--;
            confirmed.run();
            if (--stored.unconfirmed == 0) {
                stored.whenConfirmed.forEach(Runnable::run);
                stored.whenConfirmed.clear();
                forgetIfDone(stored);
            }
            onConfirmed.accept(stored.key);
        });
    }

    /** The outdated copy may be the very one that an unconfirmed rewrite replaces, delivered again. */
    private static void ackWhenConfirmed(StoredKey stored, Runnable ack) {
        if (stored.unconfirmed == 0) {
            ack.run();
        } else {
            stored.whenConfirmed.add(ack);
        }
    }

    private void letGo(StoredKey stored, BatchInHand batch) {
        stored.inHand.remove(batch.batch.number());
        inHand(batch.from).remove(batch);
        nearBytes -= batch.from == SideQueue.KEYS ? batch.bytes : 0;
    }

    private void forgetIfDone(StoredKey stored) {
        if (stored.numbers.isEmpty() && stored.unconfirmed == 0) {
            inBacklog -= stored.inBacklog;
            keys.remove(stored.key);
        }
    }
}
