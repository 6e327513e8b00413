package dev.secondwind.ack;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.concurrent.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Decides when the deliveries of one channel are acknowledged.
 *
 * <p>A delivery is <em>open</em> until the container acks it, which makes it <em>done</em>, or until we <em>hold</em>
 * it while its copy is on the way. No ack of the container's, cumulative or not, reaches a held tag. Done tags go out
 * merged: one cumulative ack covers all that lie before the first open or held one.
 *
 * <p>{@code sending} keeps the frames in order, and is taken before {@code state}, which is never held across I/O.
 */
public final class AckGate<T> {

    private static final Log log = LogFactory.getLog(AckGate.class);

    /** How long acks gather. After a quiet spell of this length, the first one goes at once. */
    private static final long GATHER_NANOS = 5_000_000;

    /** How long done tags wait behind a held one, whose confirm usually lets one frame cover them all. */
    private static final long PATIENCE_NANOS = 20_000_000;

    /** Acks go out once they would give back this fraction of the free prefetch. */
    private static final int SHARE = 4;

    /** Runs a task later, on another thread. */
    interface Timer {
        void after(long nanos, Runnable task);
    }

    /** Where the acks go. */
    public interface Sink {
        void ack(long tag, boolean multiple) throws IOException;

        void reject(long tag, boolean requeue) throws IOException;

        /** The broker needs no telling, as it is the one that ends the transaction. */
        default void transactionEnded(boolean committed) {}
    }

    private record ToBroker(Channel channel, Runnable beforeAck) implements Sink {
        @Override
        public void ack(long tag, boolean multiple) throws IOException {
            beforeAck.run();
            channel.basicAck(tag, multiple);
        }

        @Override
        public void reject(long tag, boolean requeue) throws IOException {
            if (requeue) {
                // From RabbitMQ 4.3, a reject counts toward the delivery limit, and a nack does not.
                channel.basicNack(tag, false, true);
            } else {
                channel.basicReject(tag, false);
            }
        }
    }

    private record Held<T>(T delivery, long since) {}

    private final Sink sink;
    private final boolean transacted;
    private final Timer timer;
    private final LongSupplier clock;
    private final ReentrantLock sending = new ReentrantLock();
    private final ReentrantLock state = new ReentrantLock();
    private final NavigableMap<Long, T> open = new TreeMap<>();
    private final NavigableMap<Long, Held<T>> held = new TreeMap<>();
    private final NavigableMap<Long, Optional<T>> done = new TreeMap<>();

    /** Whether to requeue, for the rejects of a transaction. They wait for its commit, as a rollback would undo them. */
    private final Map<Long, Boolean> rejects = new TreeMap<>();

    private int prefetch;
    private long lastTag;
    private long lastFlush;
    private volatile long lastSent;
    private boolean timerSet;
    private boolean flushQueued;

    /** False once tags went to someone else on this channel, as a cumulative ack would settle theirs too. */
    private boolean mergeable = true;

    /**
     * @param channel the real channel: a cached one reopens unseen and would send stale tags
     * @param acks where the acks that have waited are sent from
     */
    public AckGate(Channel channel, boolean transacted, ScheduledExecutorService acks) {
        this(new ToBroker(channel, () -> {}), transacted, acks);
    }

    /** @param earlier another channel's gate, whose acks must not reach the broker after later ones of this gate */
    public AckGate(Channel channel, AckGate<?> earlier, ScheduledExecutorService acks) {
        this(new ToBroker(channel, () -> earlier.flush(true)), false, acks);
    }

    AckGate(Sink sink, boolean transacted, ScheduledExecutorService acks) {
        this(sink, transacted, (nanos, task) -> Threads.after(acks, Duration.ofNanos(nanos), task), System::nanoTime);
    }

    AckGate(Channel channel, boolean transacted, Timer timer, LongSupplier clock) {
        this(new ToBroker(channel, () -> {}), transacted, timer, clock);
    }

    private AckGate(Sink sink, boolean transacted, Timer timer, LongSupplier clock) {
        this.sink = sink;
        this.transacted = transacted;
        this.timer = timer;
        this.clock = clock;
        this.lastFlush = clock.getAsLong() - GATHER_NANOS;
        this.lastSent = lastFlush;
    }

    public void prefetch(int count) {
        locked(() -> prefetch = count);
    }

    public void arrived(long tag, T delivery) {
        locked(() -> {
            mergeable &= tag == lastTag + 1;
            lastTag = tag;
            return open.put(tag, delivery);
        });
    }

    public @Nullable T find(long tag) {
        return locked(() -> open.get(tag));
    }

    boolean knows(long tag) {
        return locked(() -> open.containsKey(tag) || held.containsKey(tag) || done.containsKey(tag));
    }

    /** For a consumer of our own, which acks only through {@link #release}. */
    public void arrivedHeld(long tag, T delivery) {
        locked(() -> {
            lastTag = tag;
            return held.put(tag, new Held<>(delivery, clock.getAsLong()));
        });
    }

    void transactionEnded(boolean committed) {
        sink.transactionEnded(committed);
    }

    /** The open deliveries that an ack or a nack with these arguments means. */
    public List<T> find(long tag, boolean multiple) {
        return locked(() -> List.copyOf(range(tag, multiple).values()));
    }

    /** The held deliveries, and then the open ones. */
    public List<T> unsettled() {
        return locked(() -> Stream.concat(held.values().stream().map(Held::delivery), open.values().stream())
                .toList());
    }

    /** How many deliveries from this tag on the broker has heard nothing of. */
    public int unacked(long from) {
        return locked(() -> open.tailMap(from).size()
                + held.tailMap(from).size()
                + done.tailMap(from).size());
    }

    /** When the broker was last sent an ack or a reject. */
    public long lastSent() {
        return lastSent;
    }

    /** No ack or reject of another thread goes out until the result has been run, on this thread. */
    public Runnable stopSending() {
        sending.lock();
        return sending::unlock;
    }

    /** Returns the deliveries that this finishes. */
    public List<T> ack(long tag, boolean multiple) {
        List<T> finished = new ArrayList<>(1);
        boolean now = locked(() -> {
            Map<Long, T> acked = range(tag, multiple);
            if (acked.isEmpty()) {
                return false;
            }
            acked.forEach((each, delivery) -> {
                done.put(each, Optional.of(delivery));
                finished.add(delivery);
            });
            acked.clear();
            // A batch is merged already, and would only be late.
            return !transacted && (finished.size() > 1 || isDue());
        });
        if (now) {
            flush(false);
        }
        return finished;
    }

    /** Returns false if the delivery is settled or held already. */
    boolean hold(long tag) {
        return locked(() -> {
            T delivery = open.remove(tag);
            return delivery != null && held.put(tag, new Held<>(delivery, clock.getAsLong())) == null;
        });
    }

    /** Makes a held delivery open again. */
    void reopen(long tag, T delivery) {
        locked(() -> held.remove(tag) != null && open.put(tag, delivery) == null);
    }

    /** Lets a held delivery be acked. Does no I/O, so a connection's thread may call it. */
    public void release(long tag) {
        locked(() -> {
            if (held.remove(tag) != null) {
                done.put(tag, Optional.empty());
                if (!transacted && !flushQueued && isWorthAFrame()) {
                    flushQueued = true;
                    timer.after(0, () -> {
                        locked(() -> flushQueued = false);
                        flush(false);
                    });
                }
            }
            return true;
        });
    }

    /** Really rejects an open or held delivery. */
    public void reject(long tag, boolean requeue) {
        sending.lock();
        try {
            if (locked(() -> open.remove(tag) != null || held.remove(tag) != null)) {
                rejects.put(tag, requeue);
            }
            if (!transacted) {
                sendRejects();
            }
        } catch (IOException | ShutdownSignalException e) {
            lost(e);
        } finally {
            sending.unlock();
        }
    }

    /** A rollback undoes the container's acks. Those of stored copies wait for the next commit. Returns what is open again. */
    List<T> rolledBack() {
        return locked(() -> {
            List<T> undone = done.values().stream().flatMap(Optional::stream).toList();
            done.forEach((tag, delivery) -> delivery.ifPresent(each -> open.put(tag, each)));
            done.values().removeIf(Optional::isPresent);
            return undone;
        });
    }

    /** The broker has taken every unacked delivery back. */
    public void forget() {
        locked(() -> {
            open.clear();
            held.clear();
            done.clear();
            return true;
        });
    }

    /** @param everything whether to send even those acks that could still be merged */
    public void flush(boolean everything) {
        sending.lock();
        try {
            sendRejects();
            List<Long> single = new ArrayList<>();
            long cumulative = locked(() -> take(everything, single));
            if (cumulative > 0 || !single.isEmpty()) {
                lastSent = clock.getAsLong();
            }
            if (cumulative > 0) {
                sink.ack(cumulative, true);
            }
            for (long tag : single) {
                sink.ack(tag, false);
            }
        } catch (IOException | ShutdownSignalException e) {
            lost(e);
        } finally {
            sending.unlock();
        }
    }

    private void sendRejects() throws IOException {
        for (Iterator<Map.Entry<Long, Boolean>> each = rejects.entrySet().iterator(); each.hasNext(); ) {
            Map.Entry<Long, Boolean> reject = each.next();
            long tag = reject.getKey();
            boolean requeue = reject.getValue();
            each.remove();
            lastSent = clock.getAsLong();
            sink.reject(tag, requeue);
        }
    }

    private long take(boolean everything, List<Long> single) {
        long now = clock.getAsLong();
        lastFlush = now;
        long firstOpen = open.isEmpty() ? Long.MAX_VALUE : open.firstKey();
        Map.Entry<Long, Held<T>> firstHeld = held.firstEntry();
        long barrier = mergeable ? Math.min(firstOpen, firstHeld == null ? Long.MAX_VALUE : firstHeld.getKey()) : 0;
        NavigableMap<Long, Optional<T>> before = done.headMap(barrier, false);
        long cumulative = before.isEmpty() ? 0 : before.lastKey();
        before.clear();
        if (!everything
                && firstHeld != null
                && firstHeld.getKey() == barrier
                && now - firstHeld.getValue().since() < PATIENCE_NANOS) {
            if (!done.isEmpty()) {
                setTimer();
            }
        } else {
            single.addAll(done.keySet());
            done.clear();
        }
        return cumulative;
    }

    /** Whether the broker is about to run out of credit, or has heard nothing for a while. Otherwise sets the timer. */
    private boolean isDue() {
        int credit = window() - held.size();
        if (done.size() * SHARE >= credit || clock.getAsLong() - lastFlush >= GATHER_NANOS) {
            return true;
        }
        setTimer();
        return false;
    }

    /** Confirms come a few at a time, and each ack frame costs a quorum queue a write. Otherwise sets the timer. */
    private boolean isWorthAFrame() {
        if (held.isEmpty() || done.size() * SHARE >= window()) {
            return true;
        }
        setTimer();
        return false;
    }

    private int window() {
        return prefetch == 0 ? 2_000 : prefetch;
    }

    private void setTimer() {
        if (!timerSet) {
            timerSet = true;
            timer.after(GATHER_NANOS, () -> {
                locked(() -> timerSet = false);
                flush(false);
            });
        }
    }

    private Map<Long, T> range(long tag, boolean multiple) {
        // In AMQP, a cumulative tag of 0 means everything.
        return multiple ? open.headMap(tag == 0 ? Long.MAX_VALUE : tag, true) : open.subMap(tag, true, tag, true);
    }

    private void lost(Exception e) {
        log.debug("The channel closed before its acks were sent, so the broker delivers those messages again", e);
        forget();
    }

    private <R extends @Nullable Object> R locked(Supplier<R> action) {
        state.lock();
        try {
            return action.get();
        } finally {
            state.unlock();
        }
    }
}
