package dev.secondwind.ordering;

import static java.util.Objects.requireNonNull;

import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.config.KeyOrderSettings;
import dev.secondwind.flow.ActiveLease;
import dev.secondwind.flow.ConsumeRequest;
import dev.secondwind.ordering.sequence.FetchedMessage;
import dev.secondwind.ordering.sequence.KeyTurn.Outcome;
import dev.secondwind.ordering.sequence.KeyedMessage;
import dev.secondwind.ordering.sequence.Sequencer;
import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.ListenerCallbacks;
import dev.secondwind.queue.QueuePauseState;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntUnaryOperator;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * An {@code ordered-by} queue as one container consumes it. It has a session while the container runs, this instance is
 * the active one, and no operator has paused the queue. One thread opens and closes the sessions.
 */
public final class KeyedQueue implements BlockedKeys, QueuePauseState.Subscriber {

    private static final Log log = LogFactory.getLog(KeyedQueue.class);
    private static final Duration TICK = Duration.ofMillis(250);
    private static final Duration DRAIN_LIMIT = Duration.ofSeconds(3);

    /** How long a new session waits for the last one's calls, whose messages it will repeat, before it gives them up. */
    private static final Duration CALL_LIMIT = Duration.ofSeconds(30);

    /** Between sessions that end by themselves, as when the broker refuses a consumer. */
    private static final BackOff BETWEEN_SESSIONS = BackOff.doubling(Duration.ofMillis(100), Duration.ofSeconds(5));

    private final CoveredQueue queue;
    private final KeyOrderSettings settings;
    private final MessageKeys keys;
    private final ListenerCallbacks callbacks;
    private final IntUnaryOperator windowFor;
    private final ScheduledExecutorService control = Threads.single("secondwind-keys");
    private final ScheduledRun check = new ScheduledRun(control, this::check);
    private final ActiveLease lease;
    private final TurnDispatcher dispatcher;
    private final Set<KeyedConsumer> consumers = ConcurrentHashMap.newKeySet();
    private final AtomicLong received = new AtomicLong();
    private volatile @Nullable ConsumeRequest request;
    private volatile @Nullable KeyedSession session;
    private @Nullable Runnable callOffClose;
    private int failedSessions;
    private long notBefore = System.nanoTime();
    private long lastClosed = System.nanoTime();

    /** @param windowFor from the prefetch that the container asks for */
    public KeyedQueue(CoveredQueue queue, ListenerCallbacks callbacks, IntUnaryOperator windowFor) {
        this.queue = queue;
        this.settings = requireNonNull(queue.settings().keyOrder());
        this.keys = new MessageKeys(queue, settings.key());
        this.callbacks = callbacks;
        this.windowFor = windowFor;
        this.lease = new ActiveLease(queue, this::leaseChanged);
        this.dispatcher = new TurnDispatcher(
                queue, settings.parallelKeys(), lease::isHeld, Threads.single("secondwind-keys-due"));
    }

    /** @param direct whether the container runs its listener on the thread that delivers */
    public KeyedConsumer newConsumer(ConsumeRequest consume, boolean direct) {
        return new KeyedConsumer(new ConsumersOwner(), keys, settings.holdsAfterParking(), consume, direct);
    }

    private void leaseChanged() {
        KeyedSession current = session;
        if (current != null && !lease.isHeld()) {
            current.end("this instance is no longer the active one");
            consumers.forEach(KeyedConsumer::abortCall);
        }
        checkSoon();
    }

    private void checkSoon() {
        check.within(Duration.ZERO);
    }

    private void check() {
        boolean consuming = !consumers.isEmpty();
        if (consuming && callOffClose == null) {
            callOffClose = queue.broker().beforeClose(this::stopAndWait);
            queue.pauseState().probe();
            queue.pauseState().add(this);
            lease.apply();
        }
        boolean wanted = consuming && lease.isHeld() && !queue.pauseState().isPausedByOperator();
        KeyedSession current = session;
        if (current != null && (current.isOver() || (!wanted && (!consuming || dispatcher.turns() == 0)))) {
            close(current);
        } else if (current != null) {
            tick(current);
        }
        if (wanted && session == null && mayOpen()) {
            consumers.forEach(KeyedConsumer::abortCall);
            KeyedSession next = new KeyedSession(keys, requireNonNull(request), window(), new SessionsOwner());
            session = next;
            dispatcher.begin(next);
            next.open();
        }
        if (!consuming && callOffClose != null) {
            lease.withdraw(dispatcher.turns() == 0);
            queue.pauseState().remove(this);
            callOffClose.run();
            callOffClose = null;
        }
        if (wanted || session != null) {
            check.within(session == null ? BETWEEN_SESSIONS.delay(0) : TICK);
        }
    }

    private boolean mayOpen() {
        long now = System.nanoTime();
        return now - notBefore >= 0
                && (dispatcher.turns() == 0 || now - lastClosed > CALL_LIMIT.toNanos())
                && lease.isQueueFree();
    }

    private void tick(KeyedSession current) {
        dispatcher.change(() -> {
            if (!current.isOver()) {
                current.tick();
            }
        });
        if (dispatcher.read(Sequencer::isABatchMissing, false)) {
            log.error(
                    "Messages that waited for their keys have gone from '%s' or '%s', by a purge or a broker policy. Those keys go on without them"
                            .formatted(
                                    queue.route().waitingKeys().queue(),
                                    queue.route().keyBacklog().queue()));
            current.end("a batch is missing");
        }
    }

    private void close(KeyedSession current) {
        boolean clean = !current.isOver();
        if (clean) {
            dispatcher.drain();
            dispatcher.change(current::checkpoint);
            dispatcher.awaitWhile(() -> !dispatcher.read(sequencer -> current.endIfConfirmed(), true), DRAIN_LIMIT);
        }
        current.close();
        session = null;
        dispatcher.begin(null);
        if (current.missedAQueue()) {
            // The container declares the application's queues again when it restarts a consumer.
            consumers.forEach(KeyedConsumer::abort);
        }
        lastClosed = System.nanoTime();
        failedSessions = clean || current.lasted(CALL_LIMIT) ? 0 : failedSessions + 1;
        notBefore =
                lastClosed + (clean ? 0 : BETWEEN_SESSIONS.delay(failedSessions).toNanos());
    }

    /** At shutdown, while the publisher and the connection are still there. */
    private void stopAndWait() {
        consumers.forEach(dispatcher::remove);
        // A container's stop can return before its channels have closed.
        dispatcher.awaitWhile(
                () -> consumers.stream().anyMatch(KeyedConsumer::isInAsyncCall), KeyedConsumer.ASYNC_LIMIT);
        consumers.clear();
        Threads.await(control.submit(this::check), DRAIN_LIMIT.multipliedBy(2));
    }

    private int window() {
        return windowFor.applyAsInt(requireNonNull(request).prefetch());
    }

    @Override
    public void adjust() {
        checkSoon();
    }

    @Override
    public int prefetch() {
        return isActive() ? window() : 0;
    }

    @Override
    public boolean isActive() {
        return dispatcher.read(sequencer -> true, false);
    }

    @Override
    public int count() {
        return dispatcher.read(Sequencer::countBlocked, 0);
    }

    @Override
    public long waitingMessages() {
        return dispatcher.read(
                sequencer -> sequencer.blocked().mapToLong(BlockedKey::depth).sum(), 0L);
    }

    @Override
    public List<BlockedKey> list() {
        return dispatcher.read(sequencer -> sequencer.blocked().toList(), List.of());
    }

    @Override
    public boolean release(String key, @Nullable String heldFor) {
        boolean released = dispatcher.read(sequencer -> sequencer.release(key, heldFor), false);
        checkSoon();
        return released;
    }

    @Override
    public long received() {
        return received.get();
    }

    private final class ConsumersOwner implements KeyedConsumer.Owner {

        @Override
        public void joined(KeyedConsumer consumer, ConsumeRequest consume) {
            request = consume;
            consumers.add(consumer);
            dispatcher.add(consumer);
            checkSoon();
        }

        @Override
        public void ended(KeyedConsumer consumer, KeyedCall call, Outcome outcome, boolean free) {
            dispatcher.ended(consumer, call, outcome, free);
        }

        @Override
        public void freed(KeyedConsumer consumer) {
            dispatcher.freed(consumer);
        }

        @Override
        public void cancelled(KeyedConsumer consumer) {
            dispatcher.remove(consumer);
        }

        @Override
        public void left(KeyedConsumer consumer) {
            consumers.remove(consumer);
            checkSoon();
        }
    }

    private final class SessionsOwner implements KeyedSession.Owner {

        @Override
        public void change(Runnable change) {
            dispatcher.change(change);
        }

        @Override
        public void control(Runnable task) {
            Threads.after(control, Duration.ZERO, task);
        }

        @Override
        public void fetched(FetchedMessage message) {
            if (received.incrementAndGet() == 1 && message.key() == null) {
                log.warn(
                        "The first message on '%s' has no key at '%s', so it is not ordered. If it should have one, check %s, in which case matters"
                                .formatted(queue.name(), settings.key(), settings.property()));
            }
        }

        @Override
        public void blocked(KeyedMessage message) {
            callbacks.tell(observer -> observer.blocked(queue, keys.received(message, 0)));
        }
    }
}
