package dev.secondwind.queue;

import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision;

/**
 * A bean that hears what the consumers do. Calls come on consumer and I/O threads, once or twice for each message, so
 * they must be quick and must not block. A {@link ReceivedMessage} is valid only during the call.
 */
public interface ConsumerObserver {

    /** A container is about to consume the queue, whose route now exists. Once for each container. */
    default void covered(CoveredQueue queue) {}

    /**
     * The container no longer consumes the queue, and may be gone for good, so nothing is to be kept for it. Other
     * containers may consume the same queue. If this one starts again, {@link #covered} is called again.
     */
    default void released(CoveredQueue queue) {}

    /** @param nanos from the listener's call to its ack */
    default void succeeded(CoveredQueue queue, ReceivedMessage message, long nanos) {}

    /** The message waits, untried, behind an earlier one of its key. */
    default void blocked(CoveredQueue queue, ReceivedMessage message) {}

    /** An attempt failed and counts. Its copy is not stored yet. */
    default void failed(
            CoveredQueue queue, ReceivedMessage message, long nanos, Throwable failure, Decision decision) {}

    /** The decision has taken effect: the copies are stored, or the message is discarded. */
    default void settled(CoveredQueue queue, ReceivedMessage message, Decision decision) {}
}
