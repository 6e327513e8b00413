package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import dev.secondwind.envelope.Received;
import org.jspecify.annotations.Nullable;

/** One delivery on a gated channel. The consumer's thread owns it, until an async listener's result takes it over. */
final class Delivery {

    final Line line;
    final long tag;

    /** Null on a queue that we leave alone. */
    final @Nullable CoveredQueue queue;

    private final @Nullable Received received;
    private long calledAt;

    /** Whether the listener has had it. Until then, a nack is the container handing it back. */
    volatile boolean called;

    /** The thread that is inside the listener with it, whose nack waits for the exception that may follow. */
    volatile @Nullable Thread caller;

    /** The listener's nack during the call: whether it asked for a requeue. */
    @Nullable
    Boolean nack;

    /** Why it failed, where that is known before it is settled. */
    volatile @Nullable Throwable failure;

    Delivery(Line line, long tag, @Nullable CoveredQueue queue, @Nullable Received received) {
        this.line = line;
        this.tag = tag;
        this.queue = queue;
        this.received = received;
    }

    void beginCall() {
        calledAt = System.nanoTime();
        called = true;
        caller = Thread.currentThread();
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
