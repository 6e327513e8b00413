package dev.secondwind.retry;

import dev.secondwind.ack.Delivery;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.policy.Decision;
import org.jspecify.annotations.Nullable;

/** Where a delivery of an {@code ordered-by} queue comes from. It stores the delivery's retry itself, with the key's followers. */
public interface KeyedSource extends Delivery.Source {

    /** Why a message is parked without a call. */
    record Unfit(Decision.Reason reason, Throwable why) {}

    @Nullable
    Unfit unfit();

    /** False for a message with no key, whose retry waits in a delay queue like any other. */
    boolean keepsRetry();

    /** Takes effect when the delivery is acked. The real message stays in the broker until this copy is stored. */
    void retry(RawMessage copy, long due, @Nullable Throwable failure);

    /** Comes before the dead letter is stored, and takes effect when the delivery is acked. */
    void parked(String messageId, @Nullable Throwable failure);

    static @Nullable KeyedSource of(Delivery delivery) {
        return delivery.arrival().source() instanceof KeyedSource keyed ? keyed : null;
    }
}
