package dev.secondwind.queue;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The keys of an {@code ordered-by} queue whose messages wait. Only the active instance knows them: on any other, and
 * while the active one is still reading them from the broker, there are none. No method blocks.
 */
public interface BlockedKeys {

    /**
     * @param depth how many of its messages wait, with a retry and without a dead letter
     * @param since when it was blocked, in epoch milliseconds
     * @param due when its next retry is due; in the past once it is draining
     * @param heldFor the id of the dead letter that it waits for, if it does
     * @param cause the failure that blocked it, on one line and not masked; empty if none did
     */
    record BlockedKey(
            String key,
            long depth,
            long since,
            long due,
            @Nullable String heldFor,
            String cause) {}

    /** Whether this instance consumes the queue, and so knows its keys. */
    boolean isActive();

    int count();

    /** The depths of all keys together. */
    long waitingMessages();

    /** Takes time and memory in proportion to {@link #count}. */
    List<BlockedKey> list();

    /**
     * Lets a key go on: without its dead letter if it is held, and otherwise with its retry at once.
     *
     * @param heldFor as it was listed, so that a key which has been held for something else since stays held
     * @return false if the key no longer waits in that way
     */
    boolean release(String key, @Nullable String heldFor);

    /** How many messages this instance has received from the queue itself. It never goes down. */
    long received();

    /** At most so many more can be on their way from the queue. */
    int prefetch();
}
