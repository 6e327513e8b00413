package dev.secondwind.ordering.sequence;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * Gets the batches that keys need into hand. A queue can be read only from its head, so the batches that are in the way
 * are moved: from the near queue to the backlog, and from the backlog's head to its tail. Nothing moves while no key needs
 * anything, and after a whole turn of the backlog that finished few batches it rests for three times as long.
 */
final class BacklogReader {

    /** A batch that has not come by then is looked for in the backlog, wherever it was thought to be. */
    private static final long OVERDUE_MILLIS = 5_000;

    /** A key that already has its turn waits no longer than this behind the batches of keys that have none. */
    private static final long TURN_OVERDUE_MILLIS = 1_000;

    private static final long MISSING_MILLIS = 15_000;
    private static final int TURNS_UNTIL_MISSING = 3;
    private static final long LONGEST_REST_MILLIS = 60_000;
    private static final int MOVES_WORTH_A_BATCH = 20;

    /** A longer gap between two moves is a pause, and does not count as work. */
    private static final long GAP_MILLIS = 20;

    private record Need(long since, long turns) {}

    private final BatchStore store;
    private final SideQueues broker;
    private final SequenceLimits limits;
    private final LongSupplier clock;
    private final Predicate<StoredKey> inUse;

    /** The keys that could go on if their first batch were in hand, longest waiting first. */
    private final Map<StoredKey, Need> needy = new LinkedHashMap<>();

    private final Set<StoredKey> needBacklog = new HashSet<>();
    private final Set<StoredKey> needyWithTurn = new HashSet<>();
    private boolean turnOverdue;
    private boolean learning = true;
    private boolean reading = true;
    private long lastActivity;
    private long moves;
    private long workMillis;
    private long lastMove;
    private long restUntil;
    private long turns;
    private long finishedBefore;

    /** @param inUse whether the key has a turn, so that its first batch must stay in hand */
    BacklogReader(
            BatchStore store,
            SideQueues broker,
            SequenceLimits limits,
            LongSupplier clock,
            Predicate<StoredKey> inUse) {
        this.store = store;
        this.broker = broker;
        this.limits = limits;
        this.clock = clock;
        this.inUse = inUse;
    }

    boolean isLearning() {
        return learning;
    }

    void learned() {
        learning = false;
    }

    void need(StoredKey key) {
        needy.computeIfAbsent(key, none -> new Need(clock.getAsLong(), turns));
        if (inUse.test(key)) {
            needyWithTurn.add(key);
        }
        if (key.inBacklog > 0 && !key.firstIsComing) {
            if (needBacklog.add(key) && needBacklog.size() == 1) {
                read(true);
                clearBacklogsHead();
            }
        } else {
            needBacklog.remove(key);
        }
    }

    void satisfied(StoredKey key) {
        if (needy.remove(key) != null) {
            needBacklog.remove(key);
            needyWithTurn.remove(key);
            turnOverdue &= !needyWithTurn.isEmpty();
        }
    }

    void arrived(BatchInHand batch) {
        if (batch.from == SideQueue.BACKLOG) {
            lastActivity = clock.getAsLong();
            clearBacklogsHead();
        } else if (isNearCrowded() && !isNeededSoon(batch)) {
            thinOutNear();
        }
    }

    void tick() {
        long now = clock.getAsLong();
        turnOverdue = needyWithTurn.stream()
                .anyMatch(key -> key.unconfirmed == 0
                        && now - requireNonNull(needy.get(key)).since() > TURN_OVERDUE_MILLIS);
        for (SideQueue queue : SideQueue.values()) {
            store.inHand(queue).stream()
                    .takeWhile(batch -> now - batch.arrivedAt > limits.longestHoldMillis())
                    .filter(batch -> !isInUse(batch))
                    .toList()
                    .forEach(batch -> store.move(batch, isNeededSoon(batch) ? SideQueue.KEYS : placeFor(batch)));
        }
        if (isNearCrowded()) {
            thinOutNear();
        }
        // With nothing of ours in it, reading moves nothing, and clears away the duplicates that a crash left.
        read(isSearching() || store.inBacklog() == 0);
        clearBacklogsHead();
    }

    /** Whether a needed batch is in neither queue, as after a purge or a policy's deletion. */
    boolean isABatchMissing() {
        if (needy.isEmpty() || isNearCrowded()) {
            return false;
        }
        long now = clock.getAsLong();
        Map.Entry<StoredKey, Need> oldest = needy.entrySet().iterator().next();
        boolean readToTheEnd = reading
                && store.isConfirmed()
                && store.inHand(SideQueue.BACKLOG).size() < limits.backlogWindow()
                && now - lastActivity > OVERDUE_MILLIS;
        return now - oldest.getValue().since() > MISSING_MILLIS
                && oldest.getKey().unconfirmed == 0
                && (readToTheEnd || turns - oldest.getValue().turns() >= TURNS_UNTIL_MISSING);
    }

    private boolean isSearching() {
        return learning
                || !needBacklog.isEmpty()
                || (!needy.isEmpty()
                        && !isNearCrowded()
                        && clock.getAsLong() - needy.values().iterator().next().since() > OVERDUE_MILLIS);
    }

    private void read(boolean on) {
        if (reading != on) {
            reading = on;
            lastActivity = clock.getAsLong();
            broker.readBacklog(on);
        }
    }

    private void clearBacklogsHead() {
        Set<BatchInHand> inHand = store.inHand(SideQueue.BACKLOG);
        long now = clock.getAsLong();
        if (2 * inHand.size() < limits.backlogWindow() || now < restUntil || !isSearching()) {
            return;
        }
        for (BatchInHand batch : List.copyOf(inHand)) {
            if (!isNeededSoon(batch)) {
                store.move(batch, placeFor(batch));
                moves++;
            }
        }
        workMillis += Math.min(now - lastMove, GAP_MILLIS);
        lastMove = now;
        if (learning || moves > store.inBacklog() + limits.backlogWindow()) {
            boolean wasted = !learning && (store.finished() - finishedBefore) * MOVES_WORTH_A_BATCH < moves;
            restUntil = wasted ? now + Math.min(3 * workMillis, LONGEST_REST_MILLIS) : 0;
            finishedBefore = store.finished();
            turns++;
            moves = 0;
            workMillis = 0;
        }
    }

    /** First the followers go, and then the keys whose turn is furthest off. */
    private void thinOutNear() {
        List<BatchInHand> spare = store.inHand(SideQueue.KEYS).stream()
                .filter(batch -> !isNeededSoon(batch))
                .sorted(Comparator.comparingLong(this::neededAt).reversed())
                .toList();
        for (BatchInHand batch : spare) {
            if (!hasNearRoom()) {
                store.move(batch, SideQueue.BACKLOG);
            }
        }
    }

    private long neededAt(BatchInHand batch) {
        WaitingBatch.Status status = keyOf(batch).status();
        return !isFirst(batch) ? Long.MAX_VALUE : status.heldFor() != null ? Long.MAX_VALUE - 1 : status.due();
    }

    private SideQueue placeFor(BatchInHand batch) {
        StoredKey key = keyOf(batch);
        // Followers that stay near their first batch need no further turn of the backlog after its retry.
        boolean nearTheFront = (key.first() != null || key.firstIsComing)
                && key.numbers.isAmongFirst(batch.batch.number(), SequenceLimits.BATCHES_AHEAD);
        return !learning && nearTheFront && hasNearRoom() ? SideQueue.KEYS : SideQueue.BACKLOG;
    }

    private boolean isNearCrowded() {
        return 4 * store.inHand(SideQueue.KEYS).size() >= 3 * limits.nearWindow()
                || store.nearBytes() > SequenceLimits.NEAR_BYTES;
    }

    private boolean hasNearRoom() {
        return 2 * store.inHand(SideQueue.KEYS).size() <= limits.nearWindow()
                && 2 * store.nearBytes() <= SequenceLimits.NEAR_BYTES;
    }

    private boolean isNeededSoon(BatchInHand batch) {
        StoredKey key = store.find(batch.batch.key());
        return isInUse(batch)
                || (!learning
                        && !turnOverdue
                        && key != null
                        && key.first() != null
                        && !key.isWaiting(clock.getAsLong())
                        && key.numbers.isAmongFirst(batch.batch.number(), SequenceLimits.BATCHES_AHEAD));
    }

    private boolean isInUse(BatchInHand batch) {
        StoredKey key = store.find(batch.batch.key());
        return key != null && batch.equals(key.first()) && inUse.test(key);
    }

    private boolean isFirst(BatchInHand batch) {
        return batch.equals(keyOf(batch).first());
    }

    private StoredKey keyOf(BatchInHand batch) {
        return requireNonNull(store.find(batch.batch.key()));
    }
}
