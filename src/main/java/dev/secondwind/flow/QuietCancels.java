package dev.secondwind.flow;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.QueuePauseState;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Cancels a subscription at a moment when nothing is on its way to it. A quorum queue takes back what a cancel overtakes
 * inside the broker, and counts a delivery that no consumer ever saw.
 */
final class QuietCancels {

    private static final long LEAST_QUIET_NANOS = Duration.ofMillis(20).toNanos();
    private static final Duration LONGEST_WAIT = Duration.ofMillis(500);

    private final ConsumerChannel channel;
    private final ChannelConsumers consumers;
    private final @Nullable CoveredQueue queue;
    private volatile long subscribedAt = System.nanoTime();
    private volatile long quietNanos = LEAST_QUIET_NANOS;

    QuietCancels(ConsumerChannel channel, ChannelConsumers consumers, @Nullable CoveredQueue queue) {
        this.channel = channel;
        this.consumers = consumers;
        this.queue = queue;
    }

    /** Subscribing goes through the queue's log, as an ack does, so it shows how soon an ack brings messages. */
    void subscribed(long start) {
        subscribedAt = System.nanoTime();
        quietNanos = Math.max(LEAST_QUIET_NANOS, 4 * (subscribedAt - start));
    }

    void cancel(BrokerConsumer consumer) throws IOException {
        if (queue == null || !queue.counts().areKept()) {
            consumer.cancel();
            return;
        }
        Runnable resume = channel.gate().stopSending();
        try {
            awaitFullOrQuiet(consumer, queue.pauseState());
            boolean full = consumers.isFull(consumer);
            consumer.cancel();
            if (!full) {
                queue.pauseState().cancelled();
            }
        } finally {
            resume.run();
        }
    }

    /** A new message can still be overtaken, but it then reaches the next consumer before that is cancelled too. */
    private void awaitFullOrQuiet(BrokerConsumer consumer, QueuePauseState pauseState) {
        long start = System.nanoTime();
        long left;
        do {
            long now = System.nanoTime();
            long quietFor = Math.min(
                    now - subscribedAt, Math.min(now - channel.gate().lastSent(), now - pauseState.lastCancel()));
            left = Math.min(quietNanos - quietFor, LONGEST_WAIT.toNanos() - (now - start));
        } while (left > 0
                && !channel.awaitWhile(
                        () -> !consumers.isFull(consumer) && channel.raw().isOpen(), Duration.ofNanos(left))
                && !Thread.currentThread().isInterrupted());
    }
}
