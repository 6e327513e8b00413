package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.queue.CoveredQueue;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** Takes aside the deliveries that are not for the listener to see, or not yet. */
public final class DeliveryScreening {

    /** A retry that is this early is waited for. It is usually two clocks that differ, and a hop would take longer. */
    private static final long BARELY_EARLY_MILLIS = 250;

    private final ConsumerChannel channel;
    private final FailureHandler failures;
    private final Forwarder forwarder;
    private final Requeuer requeuer;
    private final InPlaceRetries inPlace;
    private final CrashGuard crashGuard;

    DeliveryScreening(
            ConsumerChannel channel,
            FailureHandler failures,
            Forwarder forwarder,
            Requeuer requeuer,
            InPlaceRetries inPlace,
            CrashGuard crashGuard) {
        this.channel = channel;
        this.failures = failures;
        this.forwarder = forwarder;
        this.requeuer = requeuer;
        this.inPlace = inPlace;
        this.crashGuard = crashGuard;
    }

    /** Returns whether the listener is to have it. If not, it has been dealt with. */
    public boolean admits(Delivery delivery) {
        if (delivery.wasCalled()) {
            // A further part of a producer's batch.
            return true;
        }

        boolean ordered = delivery.queue().isOrdered();
        if (channel.isRevoked() || (ordered && (channel.isHalted() || !inPlace.admit(delivery)))) {
            // The broker takes it back when the channel closes, and no later one may run before it.
            if (ordered) {
                channel.halt();
            }
            delivery.hold();
            return false;
        }
        Runnable instead = insteadOfCalling(delivery);
        if (instead != null) {
            if (delivery.hold()) {
                instead.run();
            }
            return false;
        }
        if (ordered) {
            inPlace.resume(delivery);
        }
        if (delivery.received().earlierDeliveries() > 0 && !channel.isTransacted()) {
            // If this is the one that kills the process, acks that still gather would put innocent ones ahead of it.
            channel.gate().flush(true);
        }
        return true;
    }

    private @Nullable Runnable insteadOfCalling(Delivery delivery) {
        CoveredQueue queue = delivery.queue();
        ReceivedMessage received = delivery.received();
        if (received.isForAnotherQueue()) {
            return () -> forwarder.passOn(delivery);
        }
        long now = System.currentTimeMillis();
        long due = received.notBefore(now);
        if (due > now
                && (received.isHopping()
                        || due - now > BARELY_EARLY_MILLIS
                        || !Threads.sleep(Duration.ofMillis(due - now)))) {
            return () -> forwarder.waitAgain(delivery, due);
        }
        if (!queue.isOrdered()
                && (queue.pauseState().isPaused() || delivery.arrival().source().isSurplus())
                && !queue.counts().isSuspect(received.earlierDeliveries())) {
            return () -> {
                queue.pauseState().awaitSubscribers();
                requeuer.giveBack(delivery);
            };
        }
        KeyedSource keyed = KeyedSource.of(delivery);
        KeyedSource.Unfit unfit = keyed == null ? null : keyed.unfit();
        if (unfit != null) {
            return () ->
                    failures.parkUncalled(delivery, unfit.reason(), unfit.why()).finish();
        }
        if (queue.isTooOld(received, now)) {
            return () -> failures.parkUncalled(
                            delivery, Reason.EXPIRED, new AmqpException("The message was too old when its turn came"))
                    .finish();
        }
        return crashGuard.insteadOfCalling(delivery);
    }
}
