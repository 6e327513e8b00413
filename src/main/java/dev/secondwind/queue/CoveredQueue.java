package dev.secondwind.queue;

import dev.secondwind.broker.Broker;
import dev.secondwind.config.QueueSettings;
import dev.secondwind.envelope.OwnQueues;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.RetryRules;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Route;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;

/** A queue whose failures we handle, as one container consumes it. All of that container's channels share it. */
public final class CoveredQueue {

    private final Broker broker;
    private final QueueSettings settings;
    private final RetryRules policy;
    private final Route route;
    private final OwnQueues ownQueues;
    private final Map<String, Object> arguments;
    private final boolean described;
    private final InProcessRetries inProcess;
    private final QueuePauseState pauseState;
    private final InPlaceWaits inPlaceWaits = new InPlaceWaits();
    private final DeliveryCounts counts;
    private final FailureLog log;
    private volatile @Nullable BlockedKeys blockedKeys;

    /** @param arguments the queue's, or null if they are not known */
    public CoveredQueue(
            Broker broker,
            BeanFactory beans,
            QueueSettings settings,
            RetryRules policy,
            Route route,
            OwnQueues ownQueues,
            @Nullable Map<String, Object> arguments) {
        this.broker = broker;
        this.settings = settings;
        this.policy = policy;
        this.route = route;
        this.ownQueues = ownQueues;
        this.arguments = arguments == null ? Map.of() : arguments;
        this.described = arguments != null;
        this.counts = new DeliveryCounts(arguments);
        this.inProcess = InProcessRetries.of(settings, beans);
        // An ordered consumer already stands still during an outage.
        this.pauseState = new QueuePauseState(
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

    public RetryRules policy() {
        return policy;
    }

    public QueueSettings settings() {
        return settings;
    }

    /** Whether a failed message is retried in place, so that no later one overtakes it. */
    public boolean isOrdered() {
        return policy.ordered();
    }

    /** Stops taking messages in this container, and gives back those that it has fetched ahead. Does not block. */
    public void pause() {
        pauseState.pause(true);
    }

    public void resume() {
        pauseState.pause(false);
    }

    /** The largest number of messages that one of this container's consumers may have in hand; 0 while none consumes. */
    public int window() {
        return pauseState.window();
    }

    /** Null unless order is kept for each key, and until the container has started. */
    public @Nullable BlockedKeys blockedKeys() {
        return blockedKeys;
    }

    public void blockedKeys(BlockedKeys keys) {
        blockedKeys = keys;
    }

    public OwnQueues ownQueues() {
        return ownQueues;
    }

    public FailureLog log() {
        return log;
    }

    public QueuePauseState pauseState() {
        return pauseState;
    }

    public InProcessRetries inProcess() {
        return inProcess;
    }

    public InPlaceWaits inPlaceWaits() {
        return inPlaceWaits;
    }

    public DeliveryCounts counts() {
        return counts;
    }

    public boolean hasOurDeadLetterExchange() {
        return Arguments.OUR_DLX.equals(arguments.get(Arguments.DLX));
    }

    /** A single active consumer that subscribes again loses its place to the next one. */
    public boolean allowsNewSubscriptions() {
        return described && !Boolean.TRUE.equals(arguments.get(Arguments.SINGLE_ACTIVE_CONSUMER));
    }

    /** Whether only a lease of ours can keep an ordered queue to one consumer. */
    public boolean needsOneActiveConsumer() {
        return isOrdered() && !Boolean.TRUE.equals(arguments.get(Arguments.SINGLE_ACTIVE_CONSUMER));
    }

    /** A message in hand cannot be overtaken by a more urgent one. */
    public boolean hasPriorities() {
        return arguments.containsKey("x-max-priority");
    }

    public Duration shortestDelay() {
        return policy.brokerDelays().stream().min(Duration::compareTo).orElse(Duration.ofSeconds(1));
    }

    /** The broker applies a new message's own {@code expiration}; a retry's is ours to apply. */
    public boolean isTooOld(ReceivedMessage received, long now) {
        return (policy.maxAge() != null || received.arrival() == ReceivedMessage.Arrival.RETRY)
                && millisLeft(received, now) < 0;
    }

    /** Until the message's own expiration or the queue's {@code max-age}, whichever comes first. */
    public long millisLeft(ReceivedMessage received, long now) {
        Duration maxAge = policy.maxAge();
        return Math.min(
                received.millisLeft(now), maxAge == null ? Long.MAX_VALUE : maxAge.toMillis() - received.age(now));
    }
}
