package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.envelope.Received;
import io.micrometer.observation.Observation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;

/** One delivery on a gated channel. The consumer's thread owns it, until an async listener's result takes it over. */
final class Delivery {

    final Line line;
    final long tag;

    /** Null on a queue that we leave alone. */
    final @Nullable CoveredQueue queue;

    private final @Nullable Received received;
    private long calledAt;

    /** What the listener was last given. */
    @Nullable
    Message message;

    /** The container's observation of the latest call. */
    @Nullable
    Observation observation;

    /** Whether the listener has had it. Until then, a nack is the container handing it back. */
    volatile boolean called;

    /** Whether it failed, so that the further parts of a producer's batch are not for the listener. */
    volatile boolean takenOver;

    /** The thread that is inside the listener with it, whose nack waits for the exception that may follow. */
    volatile @Nullable Thread caller;

    /** The listener's nack during the call: whether it asked for a requeue. */
    @Nullable
    Boolean nack;

    /** Why it failed, where that is known before it is rejected. */
    volatile @Nullable Throwable failure;

    Delivery(Line line, long tag, @Nullable CoveredQueue queue, @Nullable Received received) {
        this.line = line;
        this.tag = tag;
        this.queue = queue;
        this.received = received;
    }

    /** Returns the message for the listener, who may write to the body that the copy and the next call need as it was. */
    Message beginCall(Message original) {
        if (received == null) {
            return original;
        }
        if (called) {
            original.getMessageProperties().setHeader(SecondWindHeaders.ATTEMPT, received.attempt());
        }
        message = original;
        observation = line.attachment.observation();
        calledAt = System.nanoTime();
        called = true;
        caller = Thread.currentThread();
        return new Message(original.getBody().clone(), original.getMessageProperties());
    }

    long nanosSinceCall() {
        return called ? System.nanoTime() - calledAt : 0;
    }

    CoveredQueue covered() {
        return requireNonNull(queue);
    }

    Received received() {
        return requireNonNull(received);
    }
}
