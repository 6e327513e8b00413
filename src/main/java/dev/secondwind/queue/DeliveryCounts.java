package dev.secondwind.queue;

import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.topology.Arguments;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a message's delivery count means on one queue. A quorum queue counts each time that it gets a message back, and
 * removes it past a limit that a policy can lower unseen. So every queue is treated as if that limit were four.
 *
 * <p>A clean stop or a pause gives a message back only once, and after that replaces it with a copy, whose count starts
 * again. A higher count therefore means that consumers died with the message in hand.
 */
public final class DeliveryCounts {

    /** From this count on, a consumer takes one message at a time, so that a further crash points at its cause. */
    public static final int ONE_AT_A_TIME = 2;

    private static final int LOWEST_LIMIT = 4;

    /** For an ordered message, where the broker would dead-letter it at the limit, and not delete it. */
    private static final int PATIENT_LIMIT = 10;

    private final long limit;
    private final boolean kept;
    private final boolean deadLettered;

    /** @param arguments the queue's, or null if they are not known */
    DeliveryCounts(@Nullable Map<String, Object> arguments) {
        Map<String, Object> known = arguments == null ? Map.of() : arguments;
        this.limit = known.get(Arguments.DELIVERY_LIMIT) instanceof Number own && own.longValue() >= 0
                ? Math.max(1, own.longValue())
                : Long.MAX_VALUE;
        this.kept = arguments == null || !"classic".equals(String.valueOf(known.get(Arguments.TYPE)));
        this.deadLettered = known.containsKey(Arguments.DLX);
    }

    /** False on a queue that is known to be classic, which has neither a count nor a limit. */
    public boolean areKept() {
        return kept;
    }

    /** Whether it is replaced by a copy when we let go of it on purpose. */
    public boolean needsCopyToGoBack(ReceivedMessage received) {
        return kept && received.earlierDeliveries() >= suspectAt() - 2;
    }

    /** Whether the listener must not have it again as it is. That leaves one delivery for making its copy. */
    public boolean isSuspect(long count) {
        return count >= suspectAt();
    }

    /** Whether a message of an {@code ordered-by} queue is moved to a side queue before anything else is done. */
    public boolean isWorn(long count) {
        return count >= Math.min(limit, ONE_AT_A_TIME);
    }

    /** The count at which an ordered message is parked, as it cannot go to the back of its queue. */
    public long orderedLimit() {
        return Math.min(limit, deadLettered ? PATIENT_LIMIT : LOWEST_LIMIT);
    }

    /** Whether the broker deletes it if it gets it back a few more times. */
    public boolean endanger(ReceivedMessage received) {
        return !deadLettered && received.earlierDeliveries() >= Math.max(1, suspectAt() - 1);
    }

    private long suspectAt() {
        return Math.min(limit, LOWEST_LIMIT - 1);
    }
}
