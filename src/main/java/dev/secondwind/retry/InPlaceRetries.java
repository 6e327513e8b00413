package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.policy.Decision;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.InPlaceWaits;
import java.time.Duration;
import java.util.Map;

/**
 * The waits of an ordered queue, which are on the consumer's thread with the message in hand. If the broker takes the
 * message back meanwhile, as it does at its consumer timeout, the next delivery carries on where this one stopped.
 */
public final class InPlaceRetries {

    private static final Duration FOR_EVER = Duration.ofDays(3_650);

    private final ConsumerChannel channel;
    private final FailureHandler failures;

    InPlaceRetries(ConsumerChannel channel, FailureHandler failures) {
        this.channel = channel;
        this.failures = failures;
    }

    /** Waits out the delay, and then any pause. False if the channel closes first, which leaves the deliveries held. */
    public boolean await(CoveredQueue queue, Map<Delivery, Throwable> failed, Duration delay) {
        long due = System.nanoTime() + delay.toNanos();
        InPlaceWaits waits = queue.inPlaceWaits();
        failed.forEach((delivery, failure) -> waits.add(new InPlaceWaits.Wait(delivery.received(), failure, due)));
        if (awaitTurn(queue, due)) {
            failed.keySet().forEach(delivery -> waits.remove(delivery.received()));
            return true;
        }
        if (channel.container().isActive()) {
            // With the message in the broker, the rest of the wait cannot time out and cost it another delivery.
            queue.pauseState().suspendFor(Duration.ofNanos(Math.max(0, due - System.nanoTime())));
        } else if (channel.raw().isOpen()) {
            failed.forEach((delivery, failure) -> parkIfOnItsLastDelivery(waits, delivery, failure));
        }
        return false;
    }

    /** Waits until a new delivery may go to the listener. False if the channel closes first. */
    boolean admit(Delivery delivery) {
        CoveredQueue queue = delivery.queue();
        InPlaceWaits.Wait earlier = queue.inPlaceWaits().find(delivery.received());
        if (earlier != null) {
            delivery.received().continueFrom(earlier.message());
            return awaitTurn(queue, earlier.dueNanos());
        }
        if (delivery.arrival().position() == 0) {
            queue.inPlaceWaits().removeAbandoned();
        }
        return !queue.pauseState().isPaused() || awaitTurn(queue, System.nanoTime());
    }

    /** The delivery goes to the listener, as the attempt after the one that it was waiting from. */
    void resume(Delivery delivery) {
        if (delivery.queue().inPlaceWaits().remove(delivery.received()) != null) {
            delivery.received().nextAttempt();
        }
    }

    private boolean awaitTurn(CoveredQueue queue, long due) {
        return !channel.closesWithin(Duration.ofNanos(due - System.nanoTime()))
                && channel.awaitWhile(() -> queue.pauseState().isPaused() && !channel.isClosing(), FOR_EVER)
                && !channel.isClosing()
                && !Thread.currentThread().isInterrupted();
    }

    /** The next process would have to park it uncalled, and would not know why it had failed. */
    private void parkIfOnItsLastDelivery(InPlaceWaits waits, Delivery delivery, Throwable failure) {
        CoveredQueue queue = delivery.queue();
        if (delivery.received().earlierDeliveries() + 1 >= queue.counts().orderedLimit()) {
            waits.remove(delivery.received());
            queue.log().outOfDeliveries(delivery.received());
            failures.carryOut(delivery, failure, new Decision.Park(Decision.Reason.EXHAUSTED));
        }
    }
}
