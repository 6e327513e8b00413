package dev.secondwind.consume;

import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Copier;
import dev.secondwind.envelope.Home;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.policy.Policy;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Route;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A queue whose failures we handle. This is where a decision becomes copies. */
public final class CoveredQueue {

    private final Broker broker;
    private final Observers observers;
    private final Policy policy;
    private final Route route;
    private final Home home;
    private final boolean hasOurDeadLetterExchange;
    private final FailureLog log;

    CoveredQueue(
            Broker broker,
            Observers observers,
            Policy policy,
            Route route,
            Home home,
            boolean hasOurDeadLetterExchange) {
        this.broker = broker;
        this.observers = observers;
        this.policy = policy;
        this.route = route;
        this.home = home;
        this.hasOurDeadLetterExchange = hasOurDeadLetterExchange;
        this.log = new FailureLog(route.queue());
    }

    public String name() {
        return route.queue();
    }

    public Broker broker() {
        return broker;
    }

    public Route route() {
        return route;
    }

    public Policy policy() {
        return policy;
    }

    Home home() {
        return home;
    }

    FailureLog log() {
        return log;
    }

    boolean hasOurDeadLetterExchange() {
        return hasOurDeadLetterExchange;
    }

    /** Takes a delivery that is not for the listener to see, and says whether it did. */
    boolean divert(Delivery delivery) {
        Received received = delivery.received();
        Received.Arrival arrival = received.arrival();
        if (arrival != Received.Arrival.STRAY && arrival != Received.Arrival.BOUNCE) {
            return false;
        }
        if (delivery.line.gate.hold(delivery.tag)) {
            Raw copy = delivery.line.copier.unchanged(received);
            if (arrival == Received.Arrival.STRAY) {
                new Handover(delivery, null)
                        .copy(Destination.queue(received.owner()), copy, route.deadLetters())
                        .finish();
            } else {
                log.bounced(delivery, home.deadLetterQueue());
                new Handover(delivery, null).copy(route.deadLetters(), copy).finish();
            }
        }
        return true;
    }

    void succeeded(Delivery delivery) {
        long nanos = delivery.nanosSinceCall();
        observers.tell(observer -> observer.succeeded(this, delivery.received(), nanos));
    }

    void settled(Delivery delivery, Decision decision) {
        observers.tell(observer -> observer.settled(this, delivery.received(), decision));
    }

    /** Counts a failed attempt and settles the delivery, unless something else has settled it. */
    void fail(Delivery delivery, Throwable thrown) {
        Throwable failure = Causes.unwrap(thrown);
        Decision decision = judge(delivery, failure);
        if (decision != null) {
            carryOut(delivery, failure, decision);
        }
    }

    /** Holds the delivery, records the failure and decides; null if the failure does not count. */
    @Nullable
    Decision judge(Delivery delivery, Throwable failure) {
        Line line = delivery.line;
        if (!line.gate.hold(delivery.tag)) {
            log.failedAfterSettling(failure);
            return null;
        }
        Received received = delivery.received();
        long now = System.currentTimeMillis();
        Decision decision = policy.decide(received.attempt(), failure, received.millisLeft(now));
        if (line.isClosing() && !(decision instanceof Decision.Discard)) {
            // The shutdown may be the cause. It stays held, so the broker takes it back when the channel closes.
            line.halted |= policy.ordered();
            return null;
        }
        received.recordFailure(line.copier.instance(), failure, now);
        log.failed(delivery, failure, decision);
        long nanos = delivery.nanosSinceCall();
        observers.tell(observer -> observer.failed(this, received, nanos, failure, decision));
        return decision;
    }

    void carryOut(Delivery delivery, Throwable failure, Decision decision) {
        if (decision instanceof Decision.Retry retry) {
            retry(delivery, failure, retry.delay());
        } else if (decision instanceof Decision.Park park) {
            park(delivery, park.reason(), failure);
        } else {
            delivery.line.gate.release(delivery.tag);
            settled(delivery, decision);
        }
    }

    private void retry(Delivery delivery, Throwable failure, Duration delay) {
        Raw copy = delivery.line.copier.retry(delivery.received(), System.currentTimeMillis() + delay.toMillis());
        if (copy == null) {
            park(delivery, Reason.OVERSIZED, failure);
        } else {
            new Handover(delivery, new Decision.Retry(delay))
                    .copy(route.waitFor(delay), copy)
                    .finish();
        }
    }

    private void park(Delivery delivery, Reason reason, @Nullable Throwable failure) {
        Copier.Parked parked =
                delivery.line.copier.park(delivery.received(), reason.label(), failure, System.currentTimeMillis());
        // Two publishes, as a return only tells that no queue at all matched.
        new Handover(delivery, new Decision.Park(reason))
                .copy(route.deadLetters(), parked.letter())
                .copy(route.alerts(), parked.alert())
                .finish();
    }
}
