package dev.secondwind.consume;

import dev.secondwind.Verdict;
import dev.secondwind.broker.Broker;
import dev.secondwind.config.Settings;
import dev.secondwind.envelope.Home;
import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.policy.Policy;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Route;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A queue whose failures we handle, as one container consumes it. This is where an attempt is counted and judged. */
public final class CoveredQueue {

    /** The default from RabbitMQ 4.0. A policy can set it on any queue, unseen. */
    private static final int BROKERS_DELIVERY_LIMIT = 20;

    private final Broker broker;
    private final Collaborators app;
    private final Settings settings;
    private final Policy policy;
    private final Route route;
    private final Home home;
    private final Map<String, Object> arguments;
    private final InProcess inProcess;
    private final Dispatch dispatch;
    private final Flow flow;
    private final FailureLog log;

    CoveredQueue(
            Broker broker,
            Collaborators app,
            Settings settings,
            Policy policy,
            Route route,
            Home home,
            Map<String, Object> arguments) {
        this.broker = broker;
        this.app = app;
        this.settings = settings;
        this.policy = policy;
        this.route = route;
        this.home = home;
        this.arguments = arguments;
        this.inProcess = InProcess.of(settings, app.beans());
        this.dispatch = new Dispatch(route, broker.topology());
        // An ordered consumer already stands still during an outage.
        this.flow = new Flow(
                route.queue(),
                broker,
                policy.ordered() ? null : settings.calls().breaker());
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

    public Settings settings() {
        return settings;
    }

    /** Stops taking messages in this container, and gives back those that it has fetched ahead. Does not block. */
    public void pause() {
        flow.pause(true);
    }

    public void resume() {
        flow.pause(false);
    }

    Home home() {
        return home;
    }

    FailureLog log() {
        return log;
    }

    Flow flow() {
        return flow;
    }

    Dispatch dispatch() {
        return dispatch;
    }

    InProcess inProcess() {
        return inProcess;
    }

    boolean hasOurDeadLetterExchange() {
        return Arguments.OUR_DLX.equals(arguments.get(Arguments.DLX));
    }

    /** The delivery count at which a message is replaced by a copy, which starts from 0: three quarters of the limit. */
    long refreshAt() {
        return Math.max(1, Math.min(deliveryLimit(), BROKERS_DELIVERY_LIMIT) * 3 / 4);
    }

    /** Whether the message is near the delivery limit, with no dead-letter exchange to catch it there. */
    boolean endangers(Received received) {
        return received.earlierDeliveries() >= refreshAt()
                && deliveryLimit() < Arguments.AS_GOOD_AS_NO_LIMIT
                && !arguments.containsKey(Arguments.DLX);
    }

    private long deliveryLimit() {
        return arguments.get(Arguments.DELIVERY_LIMIT) instanceof Number own
                ? own.longValue() < 0 ? Long.MAX_VALUE : own.longValue()
                : BROKERS_DELIVERY_LIMIT;
    }

    /** The broker applies a new message's own {@code expiration}; a retry's is ours to apply. */
    boolean isTooOld(Received received, long now) {
        return (policy.maxAge() != null || received.arrival() == Received.Arrival.RETRY)
                && millisLeft(received, now) < 0;
    }

    void succeeded(Delivery delivery) {
        flow.succeeded();
        long nanos = delivery.nanosSinceCall();
        app.tell(observer -> observer.succeeded(this, delivery.received(), nanos));
    }

    void settled(Delivery delivery, Decision decision) {
        app.tell(observer -> observer.settled(this, delivery.received(), decision));
    }

    /** Counts a failed attempt and settles the delivery, unless something else has settled it. */
    void fail(Delivery delivery, Throwable thrown) {
        Throwable failure = Causes.unwrap(thrown);
        Decision decision = judge(delivery, failure);
        if (decision != null) {
            carryOut(delivery, failure, decision);
        }
    }

    /** Holds the delivery, records the failure and decides; null if the failure does not count and is dealt with. */
    @Nullable
    Decision judge(Delivery delivery, Throwable failure) {
        Line line = delivery.line;
        if (!delivery.claim()) {
            log.failedAfterSettling(failure);
            return null;
        }
        Received received = delivery.received();
        long now = System.currentTimeMillis();
        Verdict verdict = Policy.verdictIn(failure);
        verdict = verdict != null ? verdict : app.askPolicies(delivery, failure);
        Decision decision = policy.decide(received.attempt(), failure, verdict, millisLeft(received, now));
        if (line.isClosing() && !(decision instanceof Decision.Discard)) {
            // The shutdown may be the cause. It stays held, so the broker takes it back when the channel closes.
            line.halted |= policy.ordered();
            return null;
        }
        if (looksLikeOutage(decision) && !flow.failed()) {
            // On its last attempt, it waits as long as it would have on its first.
            Decision again =
                    decision instanceof Decision.Retry ? decision : policy.decide(1, failure, verdict, Long.MAX_VALUE);
            dispatch.postpone(delivery, again instanceof Decision.Retry retry ? retry.delay() : Duration.ZERO, false)
                    .finish();
            return null;
        }
        record(delivery, failure, decision, now);
        return decision;
    }

    void carryOut(Delivery delivery, Throwable failure, Decision decision) {
        if (decision instanceof Decision.Retry retry) {
            dispatch.retry(delivery, retry.delay(), failure).finish();
        } else if (decision instanceof Decision.Park park) {
            dispatch.park(delivery, park.reason(), failure).finish();
            delivery.line.attachment.parked(delivery, failure);
        } else {
            delivery.line.gate.release(delivery.tag);
            settled(delivery, decision);
        }
    }

    Handover parkUncalled(Delivery delivery, Reason reason, Throwable why) {
        record(delivery, why, new Decision.Park(reason), System.currentTimeMillis());
        return dispatch.park(delivery, reason, why);
    }

    private void record(Delivery delivery, Throwable failure, Decision decision, long now) {
        delivery.received().recordFailure(delivery.line.copier.instance(), failure, now);
        log.failed(delivery, failure, decision);
        FailureSpans.record(delivery, failure, decision);
        long nanos = delivery.nanosSinceCall();
        app.tell(observer -> observer.failed(this, delivery.received(), nanos, failure, decision));
    }

    private long millisLeft(Received received, long now) {
        Duration maxAge = policy.maxAge();
        return Math.min(
                received.millisLeft(now), maxAge == null ? Long.MAX_VALUE : maxAge.toMillis() - received.age(now));
    }

    private static boolean looksLikeOutage(Decision decision) {
        return decision instanceof Decision.Retry
                || (decision instanceof Decision.Park park && park.reason() == Reason.EXHAUSTED);
    }
}
