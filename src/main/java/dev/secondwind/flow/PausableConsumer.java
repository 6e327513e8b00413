package dev.secondwind.flow;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.QueuePauseState;
import dev.secondwind.retry.ChannelRetries;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * One consumer as its container sees it. Behind it, the real consumer is cancelled and started again as pauses and
 * the window demand: a prefetch applies only to consumers that start after it is set.
 */
public final class PausableConsumer
        implements BrokerConsumer.Owner, QueuePauseState.Subscriber, OneActiveConsumer.Member {

    private static final Log log = LogFactory.getLog(PausableConsumer.class);

    /** How long a new subscription waits for the last one's messages to make room: in the listener, or for a confirm. */
    private static final Duration LISTENER_PATIENCE = Duration.ofSeconds(10);

    private static final Duration CONFIRM_PATIENCE = Duration.ofMillis(200);

    /** Keeps a listener whose time lies on a boundary from subscribing again and again. */
    private static final long CALM_NANOS = Duration.ofSeconds(1).toNanos();

    private final String tag;
    private final ChannelRetries retries;
    private final ConsumerChannel channel;
    private final ChannelConsumers consumers;
    private final @Nullable CoveredQueue queue;
    private final @Nullable OneActiveConsumer oneActive;
    private final ConsumeRequest request;
    private final QuietCancels cancels;
    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicBoolean adjustmentDue = new AtomicBoolean();
    private volatile Window window;
    private volatile @Nullable BrokerConsumer live;
    private volatile @Nullable BrokerConsumer previous;
    private volatile long narrowedAt = System.nanoTime() - CALM_NANOS;
    private volatile boolean closed;
    private int lastLeftOver;
    private long lastProgress;

    public PausableConsumer(
            ChannelRetries retries,
            ChannelConsumers consumers,
            @Nullable CoveredQueue queue,
            @Nullable OneActiveConsumer oneActive,
            ConsumeRequest request) {
        this.oneActive = oneActive;
        this.retries = retries;
        this.channel = retries.channel();
        this.consumers = consumers;
        this.queue = queue;
        this.request = request;
        this.cancels = new QuietCancels(channel, consumers, queue);
        this.tag = request.tag().isEmpty() ? "ctag-" + UUID.randomUUID() : request.tag();
        Prefetch prefetch = consumers.prefetch();
        int usual = prefetch.real(request.prefetch());
        Window chosen =
                queue == null ? Window.fixed(usual) : prefetch.window(queue, request.prefetch(), request.exclusive());
        this.window = chosen.most() == 0 ? Window.fixed(Window.UNLIMITED) : chosen;
    }

    public void open() throws IOException {
        lock.lock();
        try {
            consumers.add(this);
            if (queue != null) {
                queue.pauseState().probe();
                queue.pauseState().add(this);
            }
            if (oneActive != null) {
                oneActive.join(this);
            }
            // Before the first delivery, which the container may get before this returns.
            request.consumer().handleConsumeOk(tag);
            apply();
        } catch (IOException | RuntimeException e) {
            forget();
            throw e;
        } finally {
            lock.unlock();
        }
        channel.raw().addShutdownListener(signal -> {
            forget();
            // With no real consumer, the client would tell the container nothing, and it would never restart.
            BrokerConsumer last = live;
            if (last == null || !last.isSubscribed()) {
                Threads.detached("secondwind-consumer", () -> request.consumer().handleShutdownSignal(tag, signal));
            }
        });
    }

    @Override
    public String tag() {
        return tag;
    }

    @Override
    public int prefetch() {
        BrokerConsumer current = live;
        return current == null ? 0 : current.size();
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public @Nullable BrokerConsumer live() {
        return live;
    }

    @Override
    public @Nullable BrokerConsumer previous() {
        return previous;
    }

    @Override
    public void turnEnded(Delivery delivery, int size, long nanos) {
        Window current = window;
        if (current.sizing() != Window.Sizing.FIXED) {
            if (delivery.wasCalled()) {
                current.called(nanos);
            } else {
                current.skipped();
            }
            if (size == 1 && isOutdated()) {
                // Before the ack brings another message, which the new subscription would have to wait for.
                adjust();
            } else {
                reconsider();
            }
        } else if (isOrdered() && delivery.wasCalled() && channel.container().acksByHand() && delivery.isOpen()) {
            // It may be collecting messages to ack together, and would wait for ever for the next.
            int usual = consumers.prefetch().real(request.prefetch());
            if (usual == 0 || usual > current.most()) {
                window = Window.fixed(usual == 0 ? Window.UNLIMITED : usual);
                adjust();
            }
        }
    }

    @Override
    public void reconsider() {
        if (!adjustmentDue.get() && isOutdated()) {
            adjustSoon();
        }
    }

    @Override
    public void adjustSoon() {
        adjustAfter(Duration.ZERO);
    }

    @Override
    public void adjust() {
        channel.changed();
        lock.lock();
        try {
            apply();
        } catch (IOException | RuntimeException e) {
            log.debug("The channel closed, and its container starts again", e);
        } finally {
            lock.unlock();
        }
    }

    @Override
    public boolean isClosed() {
        return closed;
    }

    @Override
    public void abort() {
        channel.abort();
    }

    /** The container cancels it. */
    public void close() throws IOException {
        channel.changed();
        BrokerConsumer last;
        lock.lock();
        try {
            closed = true;
            if (queue != null) {
                queue.pauseState().remove(this);
            }
            last = live;
        } finally {
            lock.unlock();
        }
        if (last == null) {
            // Behind whatever a direct container still has to get from the last subscription.
            Threads.detached("secondwind-consumer", this::endAfterPrevious);
        } else if (isOrdered()) {
            // A cancel would hand the next message to a waiting consumer while an earlier one is still here.
            Threads.detached("secondwind-consumer", last::dismiss);
        } else {

            cancels.cancel(last);
        }
    }

    private void endAfterPrevious() {
        BrokerConsumer last = previous;
        channel.awaitWhile(
                () -> last != null && !last.hasEnded() && channel.raw().isOpen(), Duration.ofDays(1));
        request.consumer().handleCancelOk(tag);
    }

    private void apply() throws IOException {
        if (closed || channel.isRevoked() || !channel.raw().isOpen()) {
            return;
        }
        int wanted = wanted();
        BrokerConsumer current = live;
        if (current != null && mustEnd(current, wanted)) {
            cancel(current, wanted);
        }
        BrokerConsumer last = previous;
        if (last != null) {
            last.giveBackTurnedAway();
        }
        if (live == null && wanted > 0) {
            subscribeOnceThereIsRoom(wanted);
        }
    }

    private int wanted() {
        if (oneActive != null && !oneActive.isChosen(this)) {
            return 0;
        }
        return switch (queue == null
                ? QueuePauseState.Mode.CONSUMING
                : queue.pauseState().mode()) {
            case CONSUMING -> window.size();
            case PROBING -> 1;
            case PAUSED -> 0;
        };
    }

    private boolean isOutdated() {
        BrokerConsumer current = live;
        if (current == null) {
            return false;
        }
        int wanted = wanted();
        boolean tooSoon =
                wanted > current.size() && wanted < 8L * current.size() && System.nanoTime() - narrowedAt < CALM_NANOS;
        return wanted > 0 && window.differs(current.size(), wanted) && !tooSoon;
    }

    private boolean mustEnd(BrokerConsumer current, int wanted) {
        if (wanted == 0) {
            // An ordered consumer keeps its place, and its message, as both would go to a waiting consumer.
            return !isOrdered() || inHand(null).isEmpty();
        }
        if (current.isOverfull() || wanted < current.size()) {
            return current.isOverfull() || window.differs(current.size(), wanted);
        }
        int possible = Math.min(wanted, room(inHand(current).size()));
        if (possible < wanted) {
            adjustAfter(CONFIRM_PATIENCE);
        }
        return possible > current.size() && window.differs(current.size(), possible);
    }

    private void cancel(BrokerConsumer current, int wanted) throws IOException {
        if (wanted > 0 && wanted < current.size()) {
            narrowedAt = System.nanoTime();
        }
        current.markReplaced();
        previous = current;
        live = null;
        cancels.cancel(current);

        lastLeftOver = -1;
    }

    private void subscribeOnceThereIsRoom(int wanted) throws IOException {
        BrokerConsumer last = previous;
        int size = wanted;
        if (last != null) {
            List<Delivery> inHand = inHand(null);
            int leftOver = last.hasEnded() ? inHand.size() : Math.max(last.size(), inHand.size());
            long now = System.nanoTime();
            if (leftOver != lastLeftOver) {
                lastLeftOver = leftOver;
                lastProgress = now;
            }
            Duration idle = Duration.ofNanos(now - lastProgress);
            boolean unhandled = !last.hasEnded() || inHand.stream().anyMatch(delivery -> !delivery.isCopying());
            boolean patient = idle.compareTo(unhandled ? LISTENER_PATIENCE : CONFIRM_PATIENCE) < 0;
            // What is given back has to be back first, or later messages would overtake it.
            boolean returning = unhandled && (last.isSurplus() || last.isOverfull());
            size = Math.min(wanted, room(leftOver));
            if (size <= 0 || (patient && (size < wanted || returning))) {
                adjustAfter(Duration.ofNanos(Math.min(50_000_000, 500_000 + idle.toNanos() / 4)));
                return;
            }
        }
        BrokerConsumer next = new BrokerConsumer(
                this, request.consumer(), last == null ? tag : "ctag-" + UUID.randomUUID(), size, retries, queue);
        live = next;
        long start = System.nanoTime();
        consumers.subscribe(request, next);
        cancels.subscribed(start);
        if (size < wanted) {
            adjustAfter(CONFIRM_PATIENCE);
        }
    }

    /** A listener that acks by hand may be keeping its messages until more have come. */
    private int room(int leftOver) {
        return window.most() - (channel.container().acksByHand() && window.most() > 1 ? 0 : leftOver);
    }

    /** This consumer's unsettled deliveries, less those of one subscription. */
    private List<Delivery> inHand(@Nullable BrokerConsumer except) {
        return channel.gate().unsettled().stream()
                .filter(delivery -> {
                    BrokerConsumer from = BrokerConsumer.of(delivery);
                    return from != null && from.owner().equals(this) && !from.equals(except);
                })
                .toList();
    }

    private void adjustAfter(Duration delay) {
        if (adjustmentDue.compareAndSet(false, true)) {
            Threads.after(channel.broker().scheduler(), delay, () -> {
                adjustmentDue.set(false);
                adjust();
            });
        }
    }

    private boolean isOrdered() {
        return queue != null && queue.isOrdered();
    }

    private void forget() {
        consumers.remove(this);
        if (oneActive != null) {
            oneActive.leave(this);
        }
        if (queue != null) {
            queue.pauseState().remove(this);
        }
    }
}
