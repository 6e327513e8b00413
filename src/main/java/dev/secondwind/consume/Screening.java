package dev.secondwind.consume;

import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Decision.Reason;
import java.time.Duration;
import org.springframework.amqp.AmqpException;

/** Takes aside the deliveries that are not for the listener to see, or not yet. */
final class Screening {

    /**
     * A quorum queue counts a delivery for every prefetched message when a consumer dies. The first that comes again on
     * the new channel is the likely killer: at this count it goes to the back with a mark, and the next time to the
     * dead-letter queue.
     */
    private static final int SUSPECT_AT = 3;

    /** An ordered message cannot go to the back, so it gets more tries and is then parked. */
    private static final int ORDERED_SUSPECT_AT = 10;

    private Screening() {}

    /** Returns whether the listener is to have it. If not, it has been dealt with. */
    static boolean admits(Delivery delivery) {
        if (delivery.called) {
            // A further part of a producer's batch.
            return true;
        }
        Line line = delivery.line;
        CoveredQueue queue = delivery.covered();
        Received received = delivery.received();
        boolean first = line.takeFirst();
        if (line.halted && queue.policy().ordered()) {
            line.gate.hold(delivery.tag);
            return false;
        }
        long now = System.currentTimeMillis();
        long deliveries = received.earlierDeliveries();
        Dispatch dispatch = queue.dispatch();
        long refreshAt = queue.refreshAt();
        Runnable instead;
        if (received.arrival() == Received.Arrival.STRAY || received.arrival() == Received.Arrival.BOUNCE) {
            instead = () -> dispatch.passOn(delivery);
        } else if (received.notBefore(now) > now) {
            instead = () -> dispatch.hop(delivery, received.notBefore(now));
        } else if (first
                && deliveries >= Math.min(refreshAt, queue.policy().ordered() ? ORDERED_SUSPECT_AT : SUSPECT_AT)) {
            instead = () -> setAside(delivery, deliveries);
        } else if (deliveries >= refreshAt) {
            instead = () -> dispatch.postpone(delivery, Duration.ZERO, received.isSuspect())
                    .finish();
        } else if (queue.flow().mode() == Flow.Mode.SHUT) {
            queue.flow().awaitValves();
            instead = () -> line.gate.reject(delivery.tag, true);
        } else if (queue.isTooOld(received, now)) {
            instead = () -> queue.parkUncalled(
                            delivery, Reason.EXPIRED, new AmqpException("The message was too old when its turn came"))
                    .finish();
        } else {
            if (deliveries > 0 && !line.transacted) {
                // If this is the one that kills the process, acks that still gather would put innocent ones ahead of
                // it.
                line.gate.flush(true);
            }
            return true;
        }
        if (line.gate.hold(delivery.tag)) {
            instead.run();
        }
        return false;
    }

    private static void setAside(Delivery delivery, long deliveries) {
        CoveredQueue queue = delivery.covered();
        Handover handover = queue.policy().ordered() || delivery.received().isSuspect()
                ? queue.parkUncalled(
                        delivery,
                        Reason.CRASHED,
                        new AmqpException(
                                "The consumer died or lost its channel %d times in a row with this message as its oldest"
                                        .formatted(deliveries)))
                : queue.dispatch().postpone(delivery, Duration.ZERO, true);
        handover.finish();
        // The next message may kill the process, and this one must be out of the way by then.
        handover.await(Duration.ofSeconds(5));
        if (!delivery.line.transacted) {
            delivery.line.gate.flush(true);
        }
    }
}
