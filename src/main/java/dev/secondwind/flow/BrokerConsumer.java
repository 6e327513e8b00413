package dev.secondwind.flow;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.DeliveryCounts;
import dev.secondwind.retry.ChannelRetries;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A real consumer. It keeps each raw delivery for its copy, and passes it to the container's consumer. */
final class BrokerConsumer implements com.rabbitmq.client.Consumer, Delivery.Source {

    /** The consumer that the container sees, which has one real consumer after another. */
    interface Owner {
        /** The consumer tag that the container knows. */
        String tag();

        Window window();

        /** The real consumer that the broker delivers to, if there is one. */
        @Nullable
        BrokerConsumer live();

        /** The one before it, to which a quorum queue can still deliver just after the cancel. */
        @Nullable
        BrokerConsumer previous();

        /** Subscribes again soon if the window should have another size. */
        void reconsider();

        void adjustSoon();

        /** @param size the prefetch of the real consumer that it came through */
        void turnEnded(Delivery delivery, int size, long nanos);
    }

    /** A window that has been sized for its bodies stays below this. */
    private static final long OVERFULL_BYTES = Window.MOST_BYTES * 5 / 4;

    private final Owner owner;
    private final com.rabbitmq.client.Consumer container;
    private final String tag;
    private final int size;
    private final ChannelRetries retries;
    private final ConsumerChannel channel;
    private final @Nullable CoveredQueue queue;

    /** Those whose bodies there was no room for. They go back after the cancel, or they would come straight again. */
    private final Queue<Delivery> turnedAway = new ConcurrentLinkedQueue<>();

    /** Held while a direct container runs its listener. */
    private final ReentrantLock delivering = new ReentrantLock();

    /** Whether the broker has accepted it. */
    private volatile boolean subscribed;

    /** Whether we cancel it for one of another size or for a pause, which is none of the container's business. */
    private volatile boolean replaced;

    /** Whether the broker has answered that cancel, so that what we give back does not come straight again. */
    private volatile boolean stopped;

    private volatile int mostLeftOver;

    /** Whether the container has had everything that came before the cancel. */
    private volatile boolean ended;

    private volatile long firstTag = Long.MAX_VALUE;
    private volatile boolean overfull;
    private boolean dismissed;
    private boolean afterSuspect;
    private long arrivals;

    /** @param size its prefetch */
    BrokerConsumer(
            Owner owner,
            com.rabbitmq.client.Consumer container,
            String tag,
            int size,
            ChannelRetries retries,
            @Nullable CoveredQueue queue) {
        this.owner = owner;
        this.container = container;
        this.tag = tag;
        this.size = size;
        this.retries = retries;
        this.channel = retries.channel();
        this.queue = queue;
    }

    void subscribe(ConsumeRequest request) throws IOException {
        channel.raw()
                .basicConsume(
                        request.queue(), false, tag, request.noLocal(), request.exclusive(), request.arguments(), this);
        subscribed = true;
        channel.cancels().watch(tag);
    }

    /** Keeps the coming cancel from the container. */
    void markReplaced() {
        replaced = true;
    }

    void cancel() throws IOException {
        channel.cancels().ignore(tag);
        channel.raw().basicCancel(tag);
        stopped = replaced;
    }

    @Override
    public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body)
            throws IOException {
        long deliveryTag = envelope.getDeliveryTag();
        if (deliveryTag < firstTag) {
            firstTag = deliveryTag;
        }
        if (queue == null) {
            channel.arrivedUncovered(deliveryTag);
            container.handleDelivery(owner.tag(), envelope, properties, body);
            return;
        }
        ReceivedMessage received = new ReceivedMessage(
                queue.ownQueues(), envelope, new RawMessage(properties, body), System.currentTimeMillis());
        long count = received.earlierDeliveries();
        Integer priority = properties.getPriority();
        // From RabbitMQ 4.0, a retry brings along the count that looking at its delay queue gave it.
        long ownCount = received.wasDeadLettered() ? 0 : count;
        owner.window().arrived(body.length, ownCount, priority != null && priority > 0);
        if (count < DeliveryCounts.ONE_AT_A_TIME && hasNoRoomFor(body)) {
            Delivery tooMany = channel.arrivedUncovered(deliveryTag);
            tooMany.hold();
            turnedAway.add(tooMany);
            owner.adjustSoon();
            return;
        }
        boolean suspect = queue.counts().isSuspect(ownCount);
        Delivery delivery = channel.arrived(
                deliveryTag,
                queue,
                received,
                new Delivery.Arrival(this, arrivals++, suspect && (size == 1 || !afterSuspect)));
        afterSuspect = suspect;
        if (ownCount > 0) {
            owner.reconsider();
        }
        // It is not for the listener, and the broker could delete it before its turn came behind slower messages.
        if (queue.counts().isSuspect(count)
                && !queue.isOrdered()
                && !channel.isTransacted()
                && !retries.screening().admits(delivery)) {
            turnEnded(delivery, 0);
            return;
        }
        handOver(delivery);
    }

    private void handOver(Delivery delivery) throws IOException {
        ReceivedMessage received = delivery.received();
        delivering.lock();
        try {
            if (dismissed) {
                delivery.hold();
            } else {
                container.handleDelivery(
                        owner.tag(),
                        received.listenersEnvelope(),
                        received.listenersProperties(),
                        received.raw().body());
            }
        } finally {
            delivering.unlock();
        }
    }

    /** The broker sends a whole window at once, however large the bodies have suddenly become. */
    private boolean hasNoRoomFor(byte[] body) {
        Window window = owner.window();
        if (!overfull
                && window.sizing() == Window.Sizing.MEASURED
                && size > 1
                && (long) size * body.length > OVERFULL_BYTES) {
            long inHand = channel.gate().unsettled().stream()
                    .filter(other -> equals(of(other)))
                    .mapToLong(other -> other.received().raw().body().length)
                    .sum();
            if (inHand > Window.MOST_BYTES) {
                window.overfilled(body.length);
                overfull = true;
            }
        }
        return overfull;
    }

    /** The consumer that a delivery came through; null for one whose failure is not ours to handle. */
    static @Nullable BrokerConsumer of(Delivery delivery) {
        return delivery.isCovered() && delivery.arrival().source() instanceof BrokerConsumer consumer ? consumer : null;
    }

    @Override
    public boolean isSurplus() {
        if (!stopped || !owner.window().isFarTooWide(size)) {
            return false;
        }
        // What is given back can expire, so that is done only for work that is really in hand.
        mostLeftOver = Math.max(mostLeftOver, channel.gate().unacked(0));
        return owner.window().isFarTooWide(mostLeftOver);
    }

    @Override
    public boolean canIsolate() {
        return owner.window().sizing() != Window.Sizing.FIXED;
    }

    @Override
    public void turnEnded(Delivery delivery, long nanos) {
        owner.turnEnded(delivery, size, nanos);
    }

    Owner owner() {
        return owner;
    }

    String tag() {
        return tag;
    }

    int size() {
        return size;
    }

    long firstTag() {
        return firstTag;
    }

    boolean isSubscribed() {
        return subscribed;
    }

    boolean hasEnded() {
        return ended;
    }

    boolean isOverfull() {
        return overfull;
    }

    void giveBackTurnedAway() {
        for (Delivery delivery; (delivery = turnedAway.poll()) != null; ) {
            delivery.reject(true);
        }
    }

    /** Tells the container that it is cancelled, once any call has ended, while the broker still counts it as active. */
    void dismiss() {
        delivering.lock();
        try {
            dismissed = true;
        } finally {
            delivering.unlock();
        }
        container.handleCancelOk(owner.tag());
    }

    @Override
    public void handleConsumeOk(String consumerTag) {
        // The owner has told the container, once.
    }

    @Override
    public void handleCancelOk(String consumerTag) {
        ended = true;
        channel.changed();
        if (!replaced) {
            container.handleCancelOk(owner.tag());
        }
    }

    @Override
    public void handleCancel(String consumerTag) throws IOException {
        channel.revoke();
        container.handleCancel(owner.tag());
    }

    @Override
    public void handleShutdownSignal(String consumerTag, ShutdownSignalException signal) {
        container.handleShutdownSignal(owner.tag(), signal);
    }

    @Override
    public void handleRecoverOk(String consumerTag) {
        container.handleRecoverOk(owner.tag());
    }
}
