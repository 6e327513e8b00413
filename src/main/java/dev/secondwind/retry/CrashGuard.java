package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.InPlaceWaits;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * Finds the message that kills the process. One whose consumers keep dying with it in hand goes to the back of its
 * queue with a mark, and if that happens to it again, it is parked.
 */
public final class CrashGuard {

    /** For the process's other consumers to put their own marked messages aside. */
    private static final Duration HEAD_START = Duration.ofSeconds(1);

    /** The marked message that is being called again after a crash. A crash takes the whole JVM, so there is one for all of it. */
    private static final AtomicReference<@Nullable Delivery> BEING_RETRIED = new AtomicReference<>();

    private static final AtomicInteger BEING_SET_ASIDE = new AtomicInteger();
    private static final Signal SET_ASIDE = new Signal();
    private static final Duration SET_ASIDE_LIMIT = Duration.ofSeconds(5);

    private final ConsumerChannel channel;
    private final FailureHandler failures;
    private final Forwarder forwarder;

    CrashGuard(ConsumerChannel channel, FailureHandler failures, Forwarder forwarder) {
        this.channel = channel;
        this.failures = failures;
        this.forwarder = forwarder;
    }

    /** What to do with the delivery, once it is held, in place of calling the listener; null to call it. */
    @Nullable
    Runnable insteadOfCalling(Delivery delivery) {
        CoveredQueue queue = delivery.queue();
        ReceivedMessage received = delivery.received();
        long count = received.earlierDeliveries();
        if (queue.isOrdered()) {
            boolean suspect = count >= queue.counts().orderedLimit()
                    && delivery.arrival().position() < channel.container().messagesPerAck();
            return suspect ? () -> setAside(park(delivery)) : null;
        }
        if (queue.counts().isSuspect(count)) {
            if (!delivery.arrival().leadsSuspects()) {
                // It was only waiting behind the one in the listener's hands, or got its count in another queue.
                return () -> forwarder.replace(delivery).finish();
            }
            return () ->
                    setAside(received.isSuspect() ? park(delivery) : failures.postpone(delivery, Duration.ZERO, true));
        }
        if (!received.isSuspect() || !delivery.arrival().source().canIsolate()) {
            return null;
        }
        if (count > 0 ? !BEING_RETRIED.compareAndSet(null, delivery) : BEING_RETRIED.get() != null) {
            // Another consumer's message may be about to kill the process, and this one would share the blame.
            return () -> setAside(failures.postpone(delivery, queue.shortestDelay(), true));
        }
        if (count > 0) {
            channel.closesWithin(HEAD_START);
            SET_ASIDE.awaitWhile(() -> BEING_SET_ASIDE.get() > 0, SET_ASIDE_LIMIT);
        }
        return null;
    }

    /** The process has outlived the delivery's turn. */
    public static void survived(Delivery delivery) {
        if (delivery.equals(BEING_RETRIED.get())) {
            BEING_RETRIED.set(null);
        }
    }

    /** Whether the listener itself is ending the JVM, which looks like a clean shutdown to everything else. */
    static boolean isExiting(Delivery delivery) {
        Thread caller = delivery.caller();
        return caller != null
                && Stream.of(caller.getStackTrace())
                        .anyMatch(frame -> frame.getClassName().equals("java.lang.Shutdown"));
    }

    private PendingRepublish park(Delivery delivery) {
        InPlaceWaits.Wait interrupted = delivery.queue().inPlaceWaits().remove(delivery.received());
        return interrupted != null
                ? failures.park(delivery, Reason.EXHAUSTED, interrupted.failure())
                : failures.parkUncalled(
                        delivery,
                        Reason.CRASHED,
                        new AmqpException(
                                "The consumer died or lost its channel %d times in a row with this message in hand"
                                        .formatted(delivery.received().earlierDeliveries())));
    }

    private void setAside(PendingRepublish republish) {
        BEING_SET_ASIDE.incrementAndGet();
        try {
            republish.finish();
            // The next message may kill the process, and this one must be out of the way by then.
            republish.await(SET_ASIDE_LIMIT);
            if (!channel.isTransacted()) {
                channel.gate().flush(true);
            }
        } finally {
            BEING_SET_ASIDE.decrementAndGet();
            SET_ASIDE.changed();
        }
    }
}
