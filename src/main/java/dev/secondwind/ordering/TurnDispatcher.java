package dev.secondwind.ordering;

import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.ordering.sequence.KeyTurn;
import dev.secondwind.ordering.sequence.KeyTurn.Outcome;
import dev.secondwind.ordering.sequence.Sequencer;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.QueuePauseState;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Holds the sequencing's lock, and after each change gives the turns that are due to the consumers that are idle. */
final class TurnDispatcher {

    private record Assignment(KeyedConsumer consumer, KeyedSession session, KeyTurn turn) {}

    private final CoveredQueue queue;
    private final int parallelKeys;
    private final BooleanSupplier active;
    private final ScheduledRun wake;
    private final QuickCalls quickCalls;
    private final ReentrantLock lock = new ReentrantLock();
    private final Signal changes = new Signal();

    /** The one that came last is on top: its thread is awake, and usually the very one that asks. */
    private final ArrayDeque<KeyedConsumer> idle = new ArrayDeque<>();

    private final Set<KeyedConsumer> taking = new HashSet<>();
    private @Nullable KeyedSession session;
    private boolean draining;
    private long wakesAt = Long.MAX_VALUE;
    private final AtomicInteger turns = new AtomicInteger();

    /** @param active whether this instance may call the listener */
    TurnDispatcher(CoveredQueue queue, int parallelKeys, BooleanSupplier active, ScheduledExecutorService timer) {
        this.queue = queue;
        this.parallelKeys = parallelKeys;
        this.active = active;
        this.quickCalls = new QuickCalls(timer, this::change);
        this.wake = new ScheduledRun(
                timer,
                () -> change(() -> {
                    wakesAt = Long.MAX_VALUE;
                    if (session != null && !session.isOver()) {
                        session.sequencer().wake();
                    }
                }));
    }

    void begin(@Nullable KeyedSession next) {
        change(() -> {
            session = next;
            draining = false;
        });
    }

    /** Gives out no more turns of this session. */
    void drain() {
        change(() -> draining = true);
    }

    /** The turns that have been given out and have not ended, of any session. */
    int turns() {
        return turns.get();
    }

    void awaitWhile(BooleanSupplier condition, Duration limit) {
        changes.awaitWhile(condition, limit, Duration.ofMillis(100));
    }

    void add(KeyedConsumer consumer) {
        change(() -> {
            taking.add(consumer);
            idle.push(consumer);
        });
    }

    void remove(KeyedConsumer consumer) {
        change(() -> {
            taking.remove(consumer);
            idle.remove(consumer);
        });
    }

    void ended(KeyedConsumer consumer, KeyedCall call, Outcome outcome, boolean free) {
        change(() -> {
            turns.decrementAndGet();
            quickCalls.ended(call.beganAt());
            if (free && taking.contains(consumer)) {
                idle.push(consumer);
            }
            if (!call.session.isOver()) {
                call.session.sequencer().ended(call.turn, outcome);
            }
        });
    }

    void freed(KeyedConsumer consumer) {
        change(() -> {
            if (taking.contains(consumer)) {
                idle.push(consumer);
            }
        });
    }

    /** Reads the sequencing of a session that has learned its keys. */
    <T> T read(Function<Sequencer, T> reader, T otherwise) {
        lock.lock();
        try {
            return session == null || session.isOver() || !session.hasLearned()
                    ? otherwise
                    : reader.apply(session.sequencer());
        } finally {
            lock.unlock();
        }
    }

    void change(Runnable change) {
        List<Assignment> assigned = new ArrayList<>(1);
        lock.lock();
        try {
            change.run();
            assign(assigned);
        } catch (RuntimeException | Error e) {
            if (session != null) {
                session.end("its sequencing failed");
            }
            throw e;
        } finally {
            lock.unlock();
            changes.changed();
            assigned.forEach(each -> each.consumer().deliver(each.session(), each.turn()));
        }
    }

    private void assign(List<Assignment> assigned) {
        KeyedSession current = session;
        if (current == null || current.isOver() || draining) {
            return;
        }
        QueuePauseState.Mode mode = queue.pauseState().mode();
        if (mode != QueuePauseState.Mode.PAUSED && !idle.isEmpty() && active.getAsBoolean()) {
            int most = mode == QueuePauseState.Mode.PROBING ? 1 : quickCalls.limit(parallelKeys);
            for (KeyTurn turn; !idle.isEmpty() && (turn = current.sequencer().next(most)) != null; ) {
                turns.incrementAndGet();
                assigned.add(new Assignment(idle.pop(), current, turn));
            }
        }
        long due = current.sequencer().nextWake();
        if (due < wakesAt) {
            wakesAt = due;
            wake.within(Duration.ofMillis(Math.max(1, due - System.currentTimeMillis())));
        }
    }
}
