package dev.secondwind.ordering.sequence;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Stores the fetched messages that cannot have their turn soon, which frees their room in the window. Their originals
 * are acked only when the broker has confirmed their batch.
 */
final class Followers {

    /** They are stored after this. Until then their key may have caught up, or more may join their batch. */
    private static final long PATIENCE_MILLIS = 1_000;

    private final BatchStore store;
    private final SequenceLimits limits;
    private final LongSupplier clock;
    private final Consumer<KeyedMessage> onBlocked;
    private final IntSupplier storedKeysReady;

    /** The keys that have a message in hand behind a stored one, longest first. */
    private final Set<KeyState> keys = new LinkedHashSet<>();

    private int inHand;
    private int worn;

    /** @param storedKeysReady how many stored keys lack only a free turn */
    Followers(
            BatchStore store,
            SequenceLimits limits,
            LongSupplier clock,
            Consumer<KeyedMessage> onBlocked,
            IntSupplier storedKeysReady) {
        this.storedKeysReady = storedKeysReady;
        this.store = store;
        this.limits = limits;
        this.clock = clock;
        this.onBlocked = onBlocked;
    }

    void add(KeyState state, FetchedMessage message) {
        state.fetched.add(message);
        if (message.worn()) {
            state.worn++;
            worn++;
        }
    }

    /** Whether a crash would bring a message closer to its queue's delivery limit than is safe. */
    boolean anyWorn() {
        return worn > 0;
    }

    /** After any change to the key. */
    void changed(KeyState state) {
        FetchedMessage oldest = state.fetched.peek();
        if (oldest != null && (state.worn > 0 || clock.getAsLong() - oldest.arrivedAt() > limits.longestHoldMillis())) {
            storeSome(state);
        }
        recount(state);
        if (4 * inHand > limits.window() && !isListenerBehind()) {
            for (KeyState each : List.copyOf(keys)) {
                if (8 * inHand > limits.window()) {
                    storeSome(each);
                }
            }
        }
    }

    void tick() {
        long now = clock.getAsLong();
        long patience = isListenerBehind() ? limits.longestHoldMillis() : PATIENCE_MILLIS;
        for (KeyState state : List.copyOf(keys)) {
            if (now - state.fetched.getFirst().arrivedAt() > patience) {
                storeSome(state);
            }
        }
    }

    /** More room in the window would then start no call sooner. It would only move the queue into the side queues. */
    private boolean isListenerBehind() {
        return storedKeysReady.getAsInt() > Math.max(1, limits.window() / 4);
    }

    private void storeSome(KeyState state) {
        // A message that is in the listener and not stored would come back from a crash behind its stored followers.
        if (!state.appending && !(state.running && store.find(state.key) == null)) {
            store(state, WaitingBatch.Status.NONE, null, () -> {});
        }
    }

    /**
     * @param first goes before the fetched messages
     * @param ack of what the batch replaces beside them
     */
    void store(KeyState state, WaitingBatch.Status status, @Nullable KeyedMessage first, Runnable ack) {
        boolean blocked = store.find(state.key) != null || !status.equals(WaitingBatch.Status.NONE);
        List<KeyedMessage> messages = new ArrayList<>();
        List<Runnable> acks = new ArrayList<>(List.of(ack));
        long bytes = 0;
        if (first != null) {
            messages.add(first);
            bytes = first.bytes();
        }
        int wornBefore = state.worn;
        for (FetchedMessage next;
                (next = state.fetched.peek()) != null
                        && messages.size() < limits.batchSize()
                        && (messages.isEmpty() || bytes + next.message().bytes() <= SequenceLimits.BATCH_BYTES); ) {
            state.fetched.remove();
            state.worn -= next.worn() ? 1 : 0;
            messages.add(next.message());
            acks.add(next.ack());
            bytes += next.message().bytes();
            if (blocked) {
                onBlocked.accept(next.message());
            }
        }
        int wornInBatch = wornBefore - state.worn;
        state.appending = true;
        store.append(state.key, status, messages, wornInBatch > 0, () -> {
            acks.forEach(Runnable::run);
            worn -= wornInBatch;
            state.appending = false;
        });
        recount(state);
    }

    private void recount(KeyState state) {
        int followers = state.fetched.isEmpty() || store.find(state.key) == null ? 0 : state.fetched.size();
        if (followers != state.followers) {
            inHand += followers - state.followers;
            state.followers = followers;
            if (followers == 0) {
                keys.remove(state);
            } else {
                keys.add(state);
            }
        }
    }
}
