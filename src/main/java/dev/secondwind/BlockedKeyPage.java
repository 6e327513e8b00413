package dev.secondwind;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The keys of an {@code ordered-by} queue whose messages wait, as its active instance has them now.
 *
 * @param blocked how many keys are blocked; null if no active instance answered, as are the other counts
 * @param waiting the messages of all those keys
 * @param total how many of the keys match the filter
 * @param keys the deepest of those that match, deepest first
 * @param problem why the keys are unknown
 */
public record BlockedKeyPage(
        String queue,
        @Nullable Long blocked,
        @Nullable Long waiting,
        @Nullable Long total,
        List<Entry> keys,
        @Nullable String problem) {

    /**
     * @param key masked if it comes from a field with a secret name
     * @param ref names the key in this very state, for {@link DeadLetterOperations#releaseKey}
     * @param depth how many of its messages wait, counting a retry but not a dead letter
     * @param since when it was blocked
     * @param due when its next retry is due; null while it is held, or is working off its messages
     * @param heldFor the id of the dead letter that it waits for, under {@code after-parking: hold}
     * @param cause the failure that blocked it, with secrets masked; empty if none did
     */
    public record Entry(
            String key,
            String ref,
            long depth,
            Instant since,
            @Nullable Instant due,
            @Nullable String heldFor,
            String cause) {}
}
