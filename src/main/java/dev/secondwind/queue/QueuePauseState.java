package dev.secondwind.queue;

import static java.util.Objects.requireNonNull;

import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.policy.Breaker;
import dev.secondwind.policy.Breaker.State;
import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Whether one container takes messages from one queue: an operator, the outage breaker or a stuck copy can pause it. */
public final class QueuePauseState {

    private static final Log log = LogFactory.getLog(QueuePauseState.class);

    public enum Mode {
        CONSUMING,
        /** One message at a time, to see whether an outage is over. */
        PROBING,
        PAUSED
    }

    /** One of the container's consumers of the queue. */
    public interface Subscriber {
        /** Cancels or subscribes, as the mode now demands. May wait for the broker. */
        void adjust();

        /** How many messages it may have in hand; 0 while it is not subscribed. */
        int prefetch();
    }

    private final String queue;
    private final Broker broker;
    private final Breaker.@Nullable Limits limits;
    private final @Nullable Breaker breaker;
    private final Set<Subscriber> subscribers = ConcurrentHashMap.newKeySet();
    private final AtomicLong changes = new AtomicLong();
    private final Signal adjusted = new Signal();
    private volatile long applied;
    private volatile long lastCancel = System.nanoTime();
    private volatile boolean paused;
    private int suspensions;
    private volatile Mode mode = Mode.CONSUMING;

    QueuePauseState(String queue, Broker broker, Breaker.@Nullable Limits limits) {
        this.queue = queue;
        this.broker = broker;
        this.limits = limits;
        this.breaker = limits == null ? null : new Breaker(limits);
    }

    public Mode mode() {
        return mode;
    }

    public boolean isPaused() {
        return mode == Mode.PAUSED;
    }

    public boolean isPausedByOperator() {
        return paused;
    }

    /** True during its probes too. */
    public synchronized boolean isPausedByBreaker() {
        return breaker != null && breaker.state() != State.CLOSED;
    }

    public void add(Subscriber subscriber) {
        subscribers.add(subscriber);
    }

    public void remove(Subscriber subscriber) {
        subscribers.remove(subscriber);
    }

    /** When a cancel last may have given messages back, which the other consumers then get. */
    public long lastCancel() {
        return lastCancel;
    }

    public void cancelled() {
        lastCancel = System.nanoTime();
    }

    /** Waits until the broker knows, as it would send a requeued message straight back before then. */
    public void awaitSubscribers() {
        adjusted.awaitWhile(() -> applied < changes.get(), Duration.ofSeconds(5));
    }

    synchronized void pause(boolean on) {
        paused = on;
        update();
    }

    /** Takes no message until the result has been run, once. */
    public Runnable suspend() {
        countSuspension(1);
        return () -> countSuspension(-1);
    }

    public void suspendFor(Duration time) {
        // Not on the broker's timer, which drops its tasks when the context is stopped and started again.
        CompletableFuture.delayedExecutor(time.toNanos(), TimeUnit.NANOSECONDS, Runnable::run)
                .execute(suspend());
    }

    private synchronized void countSuspension(int change) {
        suspensions += change;
        update();
    }

    /** The largest number of messages that one of the consumers may have in hand; 0 while none is subscribed. */
    int window() {
        return subscribers.stream().mapToInt(Subscriber::prefetch).max().orElse(0);
    }

    public void succeeded() {
        if (breaker != null) {
            step(breaker, () -> {
                breaker.succeeded();
                return true;
            });
        }
    }

    /** Also for a consumer that starts, as a restart of the context drops the timer. */
    public void probe() {
        if (breaker != null) {
            step(breaker, () -> {
                breaker.probe();
                return true;
            });
        }
    }

    /** Tells the breaker of a failure, and returns whether that counts as an attempt. */
    public boolean breakerCountsFailure() {
        return breaker == null || step(breaker, breaker::failed);
    }

    private synchronized boolean step(Breaker stepped, BooleanSupplier change) {
        State before = stepped.state();
        boolean result = change.getAsBoolean();
        State after = stepped.state();
        if (after == before) {
            return result;
        }
        Duration interval = requireNonNull(limits).probeInterval();
        if (before == State.CLOSED) {
            log.warn("Nearly everything fails on '%s', so it pauses, and probes every %s"
                    .formatted(queue, Durations.name(interval)));
        } else if (after == State.CLOSED) {
            log.info("A probe on '%s' succeeded, so it resumes".formatted(queue));
        }
        if (after == State.OPEN) {
            Threads.after(broker.scheduler(), interval, this::probe);
        }
        update();
        return result;
    }

    private void update() {
        State state = breaker == null ? State.CLOSED : breaker.state();
        long change = changes.incrementAndGet();
        mode = paused || suspensions > 0 || state == State.OPEN
                ? Mode.PAUSED
                : state == State.PROBING ? Mode.PROBING : Mode.CONSUMING;
        Threads.after(broker.scheduler(), Duration.ZERO, () -> {
            try {
                subscribers.forEach(Subscriber::adjust);
            } finally {
                applied = change;
                adjusted.changed();
            }
        });
    }
}
