package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.NextDelivery;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Refusal;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.Route;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Moves a held delivery on without an attempt: it is early, worn by redeliveries, or meant for another queue. */
final class Forwarder {

    private static final Duration BOUNCE_PAUSE = Duration.ofSeconds(1);

    private final ConsumerChannel channel;
    private final FailureHandler failures;
    private final boolean declares;

    Forwarder(ConsumerChannel channel, FailureHandler failures, boolean declares) {
        this.channel = channel;
        this.failures = failures;
        this.declares = declares;
    }

    /** Puts a fresh copy, whose delivery count starts again, in the place of a message that has had no attempt. */
    PendingRepublish replace(Delivery delivery) {
        long now = System.currentTimeMillis();
        ReceivedMessage received = delivery.received();
        if (received.isForAnotherQueue()) {
            return copyToOwner(failures.republish(delivery, null));
        }
        return failures.postpone(
                delivery, Duration.ofMillis(Math.max(0, received.notBefore(now) - now)), received.isSuspect());
    }

    /** It came back before its time: from a hop, or because a policy cut its wait short. */
    void waitAgain(Delivery delivery, long due) {
        ReceivedMessage received = delivery.received();
        CoveredQueue queue = delivery.queue();
        Route route = queue.route();
        Duration left = Duration.ofMillis(Math.max(1, due - System.currentTimeMillis()));
        // Where we may not declare, only the users of retryAfter have hop queues.
        Duration step = queue.shortestDelay();
        boolean hopping = received.isHopping() || declares || !route.offers(step);
        RawMessage copy = failures.copier()
                .retry(received, new NextDelivery(received.attempt(), due, hopping, received.isSuspect()));
        if (copy == null) {
            failures.park(delivery, Reason.OVERSIZED, null).finish();
            return;
        }
        // A full queue evicts one for each that comes, so a pause slows that loop, while half the window stays free.
        // One that came with a delivery count does not pause, as it may not survive being given back.
        Duration pause = received.wasEvicted()
                        && received.earlierDeliveries() == 0
                        && 2 * failures.pending().size() + 2 < queue.window()
                ? Collections.min(List.of(left, BOUNCE_PAUSE))
                : Duration.ZERO;
        Destination next = hopping ? failures.hopQueue(route, left.minus(pause)) : route.destinationFor(step);
        finishAfter(pause, delivery, republish -> republish.copy(next, hopping ? copy : route.stamp(copy, step)));
    }

    /** A sibling's dead letter goes to its own queue, and one that bounced back to where it was. */
    void passOn(Delivery delivery) {
        ReceivedMessage received = delivery.received();
        String deadLetters = delivery.queue().route().deadLetters().queue();
        boolean bounced = received.arrival() == ReceivedMessage.Arrival.BOUNCE;
        if (bounced) {
            delivery.queue().log().bounced(received, deadLetters);
        }
        // The pause keeps a length limit on that queue from making a hot loop of it.
        boolean pause = bounced && !received.expiredIn(deadLetters);
        finishAfter(pause ? BOUNCE_PAUSE : Duration.ZERO, delivery, this::copyToOwner);
    }

    private PendingRepublish copyToOwner(PendingRepublish republish) {
        ReceivedMessage received = republish.delivery().received();
        Route route = republish.delivery().queue().route();
        RawMessage copy = failures.copier().unchanged(received);
        return received.arrival() == ReceivedMessage.Arrival.STRAY
                ? republish.copy(
                        Destination.queue(received.owner()),
                        copy,
                        new PendingRepublish.Detour(Refusal.Kind.UNROUTABLE, route::deadLetters))
                : republish.copy(route.deadLetters(), copy);
    }

    private void finishAfter(Duration pause, Delivery delivery, java.util.function.Consumer<PendingRepublish> copy) {
        PendingRepublish republish = failures.republish(delivery, null);
        Runnable send = () -> {
            copy.accept(republish);
            republish.seal();
        };
        if (pause.isZero()) {
            send.run();
        } else {
            Threads.after(channel.broker().scheduler(), pause, send);
        }
        republish.awaitIfTransacted();
    }
}
