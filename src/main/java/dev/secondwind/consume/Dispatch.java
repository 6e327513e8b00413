package dev.secondwind.consume;

import dev.secondwind.envelope.Copier;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Received;
import dev.secondwind.envelope.Resend;
import dev.secondwind.policy.Decision;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Refusal;
import dev.secondwind.publish.Threads;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.Topology;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Turns what was decided about a held delivery into copies on its queue's route. */
final class Dispatch {

    private static final Duration BOUNCE_PAUSE = Duration.ofSeconds(1);

    private final Route route;
    private final Topology topology;
    private final Set<Destination> requiredHops = ConcurrentHashMap.newKeySet();

    Dispatch(Route route, Topology topology) {
        this.route = route;
        this.topology = topology;
    }

    Handover retry(Delivery delivery, Duration delay, Throwable failure) {
        return resend(delivery, delivery.received().attempt() + 1, delay, false, new Decision.Retry(delay), failure);
    }

    /** Sends it round again without counting an attempt. */
    Handover postpone(Delivery delivery, Duration delay, boolean suspect) {
        return resend(delivery, delivery.received().attempt(), delay, suspect, null, null);
    }

    /** It came back from a hop before its time. */
    void hop(Delivery delivery, long due) {
        postpone(delivery, Duration.ofMillis(Math.max(1, due - System.currentTimeMillis())), false)
                .finish();
    }

    Handover park(Delivery delivery, Reason reason, @Nullable Throwable failure) {
        Copier.Parked parked =
                delivery.line.copier.park(delivery.received(), reason.label(), failure, System.currentTimeMillis());
        // Two publishes, as a return only tells that no queue at all matched.
        return new Handover(delivery, new Decision.Park(reason))
                .copy(route.deadLetters(), parked.letter())
                .copy(route.alerts(), parked.alert());
    }

    /** A sibling's dead letter goes to its own queue, and one that bounced back to where it was. */
    void passOn(Delivery delivery) {
        Received received = delivery.received();
        Raw copy = delivery.line.copier.unchanged(received);
        if (received.arrival() == Received.Arrival.STRAY) {
            new Handover(delivery, null)
                    .copy(
                            Destination.queue(received.owner()),
                            copy,
                            new Handover.Detour(Refusal.Kind.UNROUTABLE, route::deadLetters))
                    .finish();
        } else {
            delivery.covered().log().bounced(delivery, route.deadLetters().queue());
            // The pause keeps a length limit on that queue from making a hot loop of it.
            Handover handover = new Handover(delivery, null);
            Threads.after(
                    delivery.line.broker.chores(),
                    received.expiredIn(route.deadLetters().queue()) ? Duration.ZERO : BOUNCE_PAUSE,
                    () -> handover.copy(route.deadLetters(), copy).seal());
            handover.awaitIfTransacted();
        }
    }

    private Handover resend(
            Delivery delivery,
            int attempt,
            Duration delay,
            boolean suspect,
            @Nullable Decision decision,
            @Nullable Throwable failure) {
        boolean hopping = !route.offers(delay);
        Raw copy = delivery.line.copier.retry(
                delivery.received(),
                new Resend(attempt, System.currentTimeMillis() + delay.toMillis(), hopping, suspect));
        if (copy == null) {
            return park(delivery, Reason.OVERSIZED, failure);
        }
        Handover handover = new Handover(delivery, decision);
        if (delay.isZero()) {
            // A full queue cannot drain while we hold its messages, but a hop's dead-lettering waits for room.
            return handover.copy(
                    route.waitFor(delay), copy, new Handover.Detour(Refusal.Kind.NACKED, () -> hopFor(delay)));
        }
        return hopping
                ? handover.copy(hopFor(delay), copy)
                : handover.copy(route.waitFor(delay), route.stamp(copy, delay));
    }

    private Destination hopFor(Duration left) {
        Route.Hop hop = route.hop(left);
        if (requiredHops.add(hop.destination())) {
            // If it is missing, the copy is returned, and the repair declares it.
            topology.require(List.of(hop.declaration()));
        }
        return hop.destination();
    }
}
