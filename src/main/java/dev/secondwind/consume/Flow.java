package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import dev.secondwind.broker.Broker;
import dev.secondwind.policy.Breaker;
import dev.secondwind.policy.Breaker.State;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Whether one container takes messages from one queue: an operator, the outage breaker or a stuck copy can pause it. */
final class Flow {

    private static final Log log = LogFactory.getLog(Flow.class);

    enum Mode {
        FULL,
        TRICKLE,
        SHUT
    }

    private final String queue;
    private final Broker broker;
    private final Breaker.@Nullable Limits limits;
    private final @Nullable Breaker breaker;
    private final Set<Valve> valves = ConcurrentHashMap.newKeySet();
    private final AtomicLong changes = new AtomicLong();
    private volatile long applied;
    private boolean paused;
    private int awaitedCopies;
    private volatile Mode mode = Mode.FULL;

    Flow(String queue, Broker broker, Breaker.@Nullable Limits limits) {
        this.queue = queue;
        this.broker = broker;
        this.limits = limits;
        this.breaker = limits == null ? null : new Breaker(limits);
    }

    Mode mode() {
        return mode;
    }

    Set<Valve> valves() {
        return valves;
    }

    /** Waits until the broker knows, as it would send a requeued message straight back before then. */
    void awaitValves() {
        Threads.waitWhile(() -> applied < changes.get(), Duration.ofSeconds(5));
    }

    synchronized void pause(boolean on) {
        paused = on;
        update();
    }

    /** Changes the number of copies that have to be stored before it takes another message. */
    synchronized void waitForCopies(int change) {
        awaitedCopies += change;
        update();
    }

    void succeeded() {
        if (breaker != null) {
            step(breaker, () -> {
                breaker.succeeded();
                return true;
            });
        }
    }

    /** Also for a consumer that starts, as a restart of the context drops the timer. */
    void probe() {
        if (breaker != null) {
            step(breaker, () -> {
                breaker.probe();
                return true;
            });
        }
    }

    /** Returns whether the failure counts as an attempt. */
    boolean failed() {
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
            Threads.after(broker.chores(), interval, this::probe);
        }
        update();
        return result;
    }

    private void update() {
        State state = breaker == null ? State.CLOSED : breaker.state();
        long change = changes.incrementAndGet();
        mode = paused || awaitedCopies > 0 || state == State.OPEN
                ? Mode.SHUT
                : state == State.PROBING ? Mode.TRICKLE : Mode.FULL;
        Threads.after(broker.chores(), Duration.ZERO, () -> {
            try {
                valves.forEach(Valve::adjust);
            } finally {
                applied = change;
            }
        });
    }
}
