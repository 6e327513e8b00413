package dev.secondwind.ordering.sequence;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The part of one key's messages that is in the side queues. */
final class StoredKey {

    /** The newest version of a batch that has been rewritten. */
    private record Rewritten(WaitingBatch.Status status, int size) {}

    final String key;
    final NumberRanges numbers = new NumberRanges();
    final TreeMap<Long, BatchInHand> inHand = new TreeMap<>();
    private final TreeMap<Long, Rewritten> rewritten = new TreeMap<>();

    long since;
    long depth;

    /** The number that this session last gave one of its batches, or 0. */
    long lastAppended;

    /** How many of its batches this session has sent to the backlog and not had back. */
    int inBacklog;

    /** Whether its first batch is on its way through the near queue. */
    boolean firstIsComing;

    /** Whether a dead letter has come back, and waits to be put at the front of its first batch. */
    boolean replayed;

    /** Whether an operator has released it, and the broker does not know yet. */
    boolean released;

    /** How many of its batches the broker has yet to confirm, and the acks that wait for that. */
    int unconfirmed;

    final List<Runnable> whenConfirmed = new ArrayList<>(0);

    StoredKey(String key, long since) {
        this.key = key;
        this.since = since;
    }

    @Nullable
    BatchInHand first() {
        return numbers.isEmpty() ? null : inHand.get(numbers.first());
    }

    WaitingBatch.Status status() {
        return numbers.isEmpty() ? WaitingBatch.Status.NONE : status(numbers.first());
    }

    WaitingBatch.Status status(long number) {
        Rewritten known = rewritten.get(number);
        return known == null ? WaitingBatch.Status.NONE : known.status();
    }

    /** Changes the first batch's status in memory. The broker has it once that batch is published again. */
    void status(WaitingBatch.Status changed) {
        rewritten.computeIfPresent(numbers.first(), (number, known) -> new Rewritten(changed, known.size()));
    }

    /** Of the next message of its first batch, which is in hand. */
    int calls() {
        return requireNonNull(first()).position > 0 ? 0 : status().calls();
    }

    boolean isBlocked() {
        return !numbers.isEmpty() && !key.startsWith(KeyState.KEYLESS);
    }

    boolean isWaiting(long now) {
        WaitingBatch.Status status = status();
        return !replayed && (status.heldFor() != null || status.due() > now);
    }

    /** Counts a batch that is new, or a newer version of one. */
    void add(WaitingBatch batch) {
        int size = batch.messages().size();
        if (numbers.add(batch.number())) {
            depth += size;
        } else {
            Rewritten earlier = rewritten.get(batch.number());
            depth += earlier == null ? 0 : size - earlier.size();
        }
        remember(batch);
    }

    void remember(WaitingBatch batch) {
        if (batch.status().version() > 0) {
            rewritten.put(
                    batch.number(),
                    new Rewritten(batch.status(), batch.messages().size()));
            since = batch.status().since() > 0 ? Math.min(since, batch.status().since()) : since;
        }
    }

    void removeFirst() {
        rewritten.remove(numbers.first());
        numbers.removeFirst();
    }
}
