package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.envelope.Received;
import io.micrometer.observation.Observation;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;

/** One delivery on a gated channel. The consumer's thread owns it, until an async listener's result takes it over. */
final class Delivery {

    final Line line;
    final long tag;

    /** Null on a queue that we leave alone. */
    final @Nullable CoveredQueue queue;

    private final @Nullable Received received;
    private final AtomicBoolean reserved = new AtomicBoolean();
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

    /** Holds it during a call, so that no ack of the listener's reaches it before its failure is judged. */
    void reserve() {
        if (line.gate.hold(tag)) {
            reserved.set(true);
        }
    }

    /** Holds it for whoever judges its failure. False if something else has settled it. */
    boolean claim() {
        return reserved.getAndSet(false) || line.gate.hold(tag);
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
