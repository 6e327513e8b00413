package dev.secondwind;

import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.springframework.util.Assert;

/**
 * Thrown by a batch listener to say which messages failed, so that only those are retried. An index is a place in the
 * list that the listener was given. Any other exception fails the whole batch.
 */
public final class BatchFailure extends RuntimeException {

    private static final long serialVersionUID = 1;

    private final TreeMap<Integer, Throwable> failures;
    private final boolean stopped;

    private BatchFailure(Map<Integer, ? extends Throwable> failures, boolean stopped) {
        super(
                "Failed in the batch at " + failures.keySet(),
                failures.get(Collections.min(failures.keySet())),
                true,
                false);
        this.failures = new TreeMap<>(failures);
        this.stopped = stopped;
    }

    /** The listener stopped here: the messages before are done, and it gets those after it again, uncounted. */
    public static BatchFailure at(int index, Throwable cause) {
        return new BatchFailure(Map.of(index, cause), true);
    }

    /** The listener went through the whole batch, and all but these are done. */
    public static BatchFailure only(Map<Integer, ? extends Throwable> failures) {
        Assert.notEmpty(failures, "Name at least one message that failed, or return normally");
        return new BatchFailure(failures, false);
    }

    /** By index, in order. */
    public SortedMap<Integer, Throwable> failures() {
        return Collections.unmodifiableSortedMap(failures);
    }

    /** Whether the messages after the failed one have yet to be handled. */
    public boolean stopped() {
        return stopped;
    }
}
