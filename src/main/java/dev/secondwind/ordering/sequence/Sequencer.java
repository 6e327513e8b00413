package dev.secondwind.ordering.sequence;

import static java.util.Objects.requireNonNull;

import dev.secondwind.ordering.sequence.KeyTurn.Outcome;
import dev.secondwind.ordering.sequence.WaitingBatch.Status;
import dev.secondwind.queue.BlockedKeys.BlockedKey;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides whose turn it is. A key's messages are its stored batches by number, and then those that are fetched from the
 * queue. Only the first of them can have a turn.
 *
 * <p>It lasts for one session, which begins by learning what the side queues hold.
 */
public final class Sequencer {

    /** A suspect runs beside others once, and then alone twice, before it is blamed. */
    private static final int CALLS_UNTIL_CRASHED = 3;

    /** Before a suspect runs, for the worn messages of the queue to arrive and be stored. */
    private static final long HEAD_START_MILLIS = 300;

    /** Stored keys get so many turns for each of the others'. With no more than those, they could never catch up. */
    private static final int STORED_SHARE = 3;

    private record Wake(long at, KeyState state) {}

    private final LongSupplier clock;
    private final SequenceLimits limits;
    private final String keylessPrefix;
    private final BatchStore store;
    private final BacklogReader reader;
    private final Followers followers;
    private final Map<String, KeyState> keys = new HashMap<>();
    private final PriorityQueue<KeyState> fetchedReady =
            new PriorityQueue<>(Comparator.comparingLong(state -> state.place));
    private final ArrayDeque<KeyState> storedReady = new ArrayDeque<>();
    private final ArrayDeque<KeyState> announcedReady = new ArrayDeque<>();
    private final PriorityQueue<Wake> wakes = new PriorityQueue<>(Comparator.comparingLong(Wake::at));
    private long counter;
    private long noTurnsUntil;
    private boolean sawSuspect;
    private int storedInARow;

    /** The keys that are running or announced. */
    private int busy;

    private @Nullable KeyState alone;

    /**
     * @param session differs from that of every other session
     * @param clock in epoch milliseconds
     * @param onBlocked hears of each message that is stored behind another of its key
     */
    public Sequencer(
            SideQueues broker,
            SequenceLimits limits,
            long session,
            LongSupplier clock,
            Consumer<KeyedMessage> onBlocked) {
        this.clock = clock;
        this.limits = limits;
        this.keylessPrefix = KeyState.KEYLESS + Long.toHexString(session) + "-";
        this.store = new BatchStore(broker, clock, session, key -> advance(stateOf(key)));
        this.reader = new BacklogReader(
                store, broker, limits, clock, stored -> stateOf(stored.key).hasTurn());
        this.followers = new Followers(store, limits, clock, onBlocked, storedReady::size);
    }

    /** @param worn whether the side queue may soon remove this copy, so that it needs a fresh one */
    public void batchArrived(WaitingBatch batch, SideQueue from, boolean worn, Runnable ack) {
        BatchInHand arrived = new BatchInHand(batch, from, clock.getAsLong(), ack);
        sawSuspect |= batch.isSuspect();
        if (store.arrived(arrived, reader.isLearning()) == BatchStore.Arrival.LATE) {
            takeAsRepeats(batch, ack);
            return;
        }
        if (worn && store.inHand(from).contains(arrived)) {
            store.move(arrived, from);
        }
        advance(stateOf(batch.key()));
        reader.arrived(arrived);
    }

    /** Its writer never acked what it was made of, so these are repeats. But a repeat is harmless, and a loss is not. */
    private void takeAsRepeats(WaitingBatch batch, Runnable ack) {
        KeyState state = stateOf(batch.key());
        List<KeyedMessage> messages = batch.messages();
        for (int i = 0; i < messages.size(); i++) {
            Runnable whenDone = i == messages.size() - 1 ? ack : () -> {};
            followers.add(
                    state, new FetchedMessage(state.key, messages.get(i), null, false, clock.getAsLong(), whenDone));
        }
        if (messages.isEmpty()) {
            ack.run();
        }
        advance(state);
    }

    /** Every batch that was in the side queues has arrived. Nothing is fetched before this. */
    public void learned() {
        reader.learned();
        noTurnsUntil = sawSuspect ? clock.getAsLong() + HEAD_START_MILLIS : 0;
        List.copyOf(keys.values()).forEach(this::advance);
    }

    public void fetched(FetchedMessage message) {
        KeyState state = stateOf(message.key() != null ? message.key() : keylessPrefix + counter++);
        StoredKey stored = message.replayOf() == null ? null : store.find(state.key);
        if (stored != null && state.takesInFront(message, stored.status(), limits.batchSize())) {
            stored.replayed = true;
        } else {
            followers.add(state, message);
        }
        advance(state);
    }

    /** Null if no key can have a turn now, or {@code most} have one already. */
    public @Nullable KeyTurn next(int most) {
        if (followers.anyWorn() || (noTurnsUntil != 0 && clock.getAsLong() < noTurnsUntil)) {
            return null;
        }
        for (KeyState state; (state = nextReady(most)) != null; ) {
            state.queued = false;
            if (!prepare(state)) {
                continue;
            }
            StoredKey stored = store.find(state.key);
            if (stored == null) {
                return begin(state, state.fetched.getFirst().message(), false, false);
            }
            BatchInHand first = requireNonNull(stored.first());
            int calls = stored.calls();
            if (!first.batch.isSuspect() || state.announced || calls >= CALLS_UNTIL_CRASHED) {
                return begin(state, first.rest().get(0), true, !state.announced && calls >= CALLS_UNTIL_CRASHED);
            }
            if (calls > 0 && busy > 0) {
                // The others end first, so that a further crash can only be this one's doing.
                state.queued = true;
                storedReady.addFirst(state);
                storedInARow = 0;
                return null;
            }
            alone = calls > 0 ? state : null;
            state.announced = true;
            busy++;
            store.rewrite(stored, stored.status().withCalls(calls + 1), first.rest(), () -> {});
            advance(state);
        }
        return null;
    }

    private @Nullable KeyState nextReady(int most) {
        if (!announcedReady.isEmpty()) {
            return announcedReady.remove();
        }
        if (busy >= most || alone != null) {
            return null;
        }
        if (!storedReady.isEmpty() && (storedInARow < STORED_SHARE || fetchedReady.isEmpty())) {
            storedInARow++;
            return storedReady.remove();
        }
        storedInARow = 0;
        return fetchedReady.poll();
    }

    private KeyTurn begin(KeyState state, KeyedMessage message, boolean stored, boolean crashed) {
        busy += state.announced ? 0 : 1;
        state.running = true;
        return new KeyTurn(state, message, stored, crashed);
    }

    public void ended(KeyTurn turn, Outcome outcome) {
        KeyState state = turn.state;
        if (turn.stored) {
            endStored(state, requireNonNull(store.find(state.key)), outcome);
        } else if (!(outcome instanceof Outcome.Again)) {
            endFetched(state, outcome);
        }
        state.running = false;
        state.announced = false;
        busy--;
        advance(state);
    }

    private void endFetched(KeyState state, Outcome outcome) {
        Runnable ack = state.fetched.removeFirst().ack();
        if (outcome instanceof Outcome.Done) {
            ack.run();
        } else {
            Status status = statusAfter(outcome, clock.getAsLong(), "");
            followers.store(state, status, outcome instanceof Outcome.Retry retry ? retry.copy() : null, ack);
        }
    }

    private void endStored(KeyState state, StoredKey stored, Outcome outcome) {
        BatchInHand first = requireNonNull(stored.first());
        boolean wasAlone = state.equals(alone);
        // No other call begins until the broker knows, or this message would be blamed for that call's crash.
        Runnable confirmed = wasAlone ? () -> alone = null : () -> {};
        if (outcome instanceof Outcome.Again) {
            withdrawAnnouncement(state, stored);
        } else {
            first.position++;
            stored.depth--;
        }
        if (outcome instanceof Outcome.Retry || outcome instanceof Outcome.Hold) {
            store.rewrite(
                    stored,
                    statusAfter(outcome, stored.since, stored.status().cause()),
                    first.restWith(0, outcome instanceof Outcome.Retry retry ? List.of(retry.copy()) : List.of()),
                    confirmed);
        } else if (wasAlone) {
            store.rewrite(stored, stored.status().withCalls(stored.calls()), first.rest(), confirmed);
        }
    }

    private static void withdrawAnnouncement(KeyState state, StoredKey stored) {
        if (state.announced) {
            stored.status(stored.status().withCalls(stored.status().calls() - 1));
        }
    }

    private static Status statusAfter(Outcome outcome, long since, String earlierCause) {
        if (outcome instanceof Outcome.Retry retry) {
            return new Status(
                    0, since, retry.due(), null, retry.cause().isEmpty() ? earlierCause : retry.cause(), 0, 0);
        }
        Outcome.Hold hold = (Outcome.Hold) outcome;
        return new Status(0, since, 0, hold.deadLetterId(), hold.cause(), 0, 0);
    }

    private void putReplaysInFront(KeyState state, StoredKey stored, BatchInHand first) {
        List<FetchedMessage> replays = state.replays;
        Status status = stored.status();
        store.rewrite(
                stored,
                state.hasReplayOf(status.heldFor()) ? status.released() : status.withReplays(replays.size()),
                first.restWith(
                        status.replays(),
                        replays.stream().map(FetchedMessage::message).toList()),
                () -> replays.forEach(replay -> replay.ack().run()));
        state.replays = List.of();
        stored.replayed = false;
    }

    /** After any change to the key. */
    private void advance(KeyState state) {
        if (reader.isLearning()) {
            return;
        }
        boolean ready = !state.running && !state.queued && prepare(state);
        followers.changed(state);
        if (ready) {
            state.queued = true;
            state.place = counter++;
            (state.announced ? announcedReady : store.find(state.key) != null ? storedReady : fetchedReady).add(state);
        }
    }

    /** Does what has to come before the key's next turn, and returns whether it can have one now. */
    private boolean prepare(KeyState state) {
        for (StoredKey stored; (stored = store.find(state.key)) != null; ) {
            long now = clock.getAsLong();
            BatchInHand first = stored.first();
            if (first != null || stored.isWaiting(now)) {
                reader.satisfied(stored);
            }
            if (stored.isWaiting(now)) {
                wakeWhenDue(state, stored.status());
                return false;
            }
            if (first == null) {
                reader.need(stored);
                return false;
            } else if (stored.replayed) {
                putReplaysInFront(state, stored, first);
            } else if (first.rest().isEmpty()) {
                store.finishFirst(stored);
            } else if (stored.released || now - first.arrivedAt > limits.longestHoldMillis()) {
                stored.released = false;
                store.move(first, SideQueue.KEYS);
            } else {
                return true;
            }
        }
        if (state.fetched.isEmpty() && !state.appending) {
            keys.remove(state.key);
        }
        return !state.fetched.isEmpty() && !state.appending && state.worn == 0;
    }

    private void wakeWhenDue(KeyState state, Status status) {
        if (status.heldFor() == null && state.wakesAt != status.due()) {
            state.wakesAt = status.due();
            wakes.add(new Wake(status.due(), state));
        }
    }

    /** When {@link #wake} next has something to do, in epoch milliseconds. */
    public long nextWake() {
        return wakes.isEmpty() ? Long.MAX_VALUE : wakes.element().at();
    }

    public void wake() {
        long now = clock.getAsLong();
        while (nextWake() <= now) {
            KeyState state = wakes.remove().state();
            state.wakesAt = 0;
            if (state.equals(keys.get(state.key))) {
                advance(state);
            }
        }
    }

    /** To be called a few times a second. */
    public void tick() {
        wake();
        reader.tick();
        if (!reader.isLearning()) {
            followers.tick();
            List.copyOf(fetchedReady).forEach(followers::changed);
        }
    }

    /** Whether a batch that a key needs has gone from the side queues. Only a new session can tell what is left. */
    public boolean isABatchMissing() {
        return reader.isABatchMissing();
    }

    /** Before a clean stop, so that what is done is not repeated. No turn may be asked for after it. */
    public void checkpoint() {
        for (StoredKey stored : List.copyOf(store.all())) {
            KeyState state = stateOf(stored.key);
            BatchInHand first = stored.first();
            if (first != null && !state.running) {
                withdrawAnnouncement(state, stored);
                state.announced = false;
                if (store.hasChanged(first)) {
                    store.move(first, SideQueue.KEYS);
                }
            }
        }
    }

    /** Whether the broker has confirmed all that was published. */
    public boolean isConfirmed() {
        return store.isConfirmed();
    }

    /** @see BlockedKeys#release */
    public boolean release(String key, @Nullable String heldFor) {
        StoredKey stored = store.find(key);
        if (stored == null
                || !stored.isWaiting(clock.getAsLong())
                || !Objects.equals(heldFor, stored.status().heldFor())) {
            return false;
        }
        stored.status(stored.status().released());
        stored.released = true;
        advance(stateOf(key));
        return true;
    }

    public int countBlocked() {
        return store.blockedKeys();
    }

    public Stream<BlockedKey> blocked() {
        return store.all().stream().filter(StoredKey::isBlocked).map(stored -> {
            Status status = stored.status();
            KeyState state = keys.get(stored.key);
            return new BlockedKey(
                    stored.key,
                    Math.max(0, stored.depth) + (state == null ? 0 : state.fetched.size()),
                    stored.since,
                    status.due(),
                    stored.replayed ? null : status.heldFor(),
                    status.cause());
        });
    }

    private KeyState stateOf(String key) {
        return keys.computeIfAbsent(key, KeyState::new);
    }
}
