package dev.secondwind.consume;

import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Decision;

/**
 * A bean that hears what the consumers do. Calls come on consumer and I/O threads, once or twice for each message, so
 * they must be quick and must not block. A {@link Received} is valid only during the call.
 */
public interface ConsumerObserver {

    /** A container is about to consume the queue, whose route now exists. Once for each container. */
    default void covered(CoveredQueue queue) {}

    /** @param nanos from the listener's call to its ack */
    default void succeeded(CoveredQueue queue, Received message, long nanos) {}

    /** An attempt failed and counts. Its copy is not stored yet. */
    default void failed(CoveredQueue queue, Received message, long nanos, Throwable failure, Decision decision) {}

    /** The decision has taken effect: the copies are stored, or the message is discarded. */
    default void settled(CoveredQueue queue, Received message, Decision decision) {}
}
