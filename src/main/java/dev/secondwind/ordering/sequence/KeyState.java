package dev.secondwind.ordering.sequence;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A key that has a message in hand, in the listener or in the side queues. */
final class KeyState {

    /** Starts the made-up key of a message that has none. No real key does, as those are stripped. */
    static final String KEYLESS = " ";

    final String key;

    /** They come after whatever the key has in the side queues. */
    final ArrayDeque<FetchedMessage> fetched = new ArrayDeque<>(2);

    /** Dead letters that have come back while it is held, and go before all others. */
    List<FetchedMessage> replays = List.of();

    int worn;
    boolean running;
    boolean appending;
    boolean queued;

    /** Whether the broker has been told that its next message, a suspect, is about to be called. */
    boolean announced;

    /** How many of the fetched messages are counted as followers. */
    int followers;

    /** When its turn came, among the keys that have nothing stored. */
    long place;

    long wakesAt;

    KeyState(String key) {
        this.key = key;
    }

    /**
     * Keeps a replay for the front of a held key. Those that come before the awaited one were parked before it. They all
     * share one batch, so their number and size are limited.
     */
    boolean takesInFront(FetchedMessage replay, WaitingBatch.Status status, int most) {
        String awaited = status.heldFor();
        boolean fits =
                status.replays() + replays.size() < most && replay.message().bytes() <= SequenceLimits.BATCH_BYTES;
        if (awaited == null || hasReplayOf(awaited) || !(fits || awaited.equals(replay.replayOf()))) {
            return false;
        }
        replays = Stream.concat(replays.stream(), Stream.of(replay)).toList();
        return true;
    }

    boolean hasReplayOf(@Nullable String deadLetterId) {
        return replays.stream().anyMatch(replay -> Objects.equals(deadLetterId, replay.replayOf()));
    }

    boolean hasTurn() {
        return running || announced;
    }
}
