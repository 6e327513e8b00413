package dev.secondwind.alert;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import dev.secondwind.ack.AckGate;
import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.AlertProgress;
import dev.secondwind.envelope.DeadLetterMapper;
import dev.secondwind.envelope.DeliveryCopier;
import dev.secondwind.envelope.EvictedMessage;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Consumes an error queue on one channel. An alert is acked once every handler has succeeded. If one throws, the alert
 * waits, longer each time, and then goes to the back of the queue with a note of the handlers that are done.
 *
 * <p>The queue also gets what the broker takes out of the dead-letter queue. Such a message is the only copy.
 */
final class ErrorQueueConsumer extends DefaultConsumer {

    private static final int PREFETCH = 100;
    private static final BackOff AFTER_FAILURE = BackOff.doubling(Duration.ofSeconds(1), Duration.ofSeconds(30));
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    private final Broker broker;
    private final Route route;
    private final String name;
    private final HandlerInvoker handlers;
    private final Evictions evictions;
    private final Runnable onEnd;
    private final @Nullable Long queueCreatedAt;
    private final AckGate<Envelope> gate;
    private final AtomicInteger unsettled = new AtomicInteger();
    private final Set<Long> copying = ConcurrentHashMap.newKeySet();
    private final Signal copies = new Signal();
    private volatile long lastHeard = System.nanoTime();
    private volatile boolean paused;

    /** @param onEnd runs when the broker cancels the consumer, or its channel closes */
    ErrorQueueConsumer(
            Channel channel,
            Broker broker,
            Route route,
            String name,
            HandlerInvoker handlers,
            Evictions evictions,
            Runnable onEnd) {
        super(channel);
        this.onEnd = onEnd;
        this.broker = broker;
        this.route = route;
        this.name = name;
        this.handlers = handlers;
        this.evictions = evictions;
        this.queueCreatedAt = broker.topology().createdAt(name);
        this.gate = new AckGate<>(channel, false, broker.acks());
        gate.prefetch(PREFETCH);
    }

    void start() throws IOException {
        getChannel().addShutdownListener(signal -> {
            copies.changed();
            onEnd.run();
        });
        getChannel().basicQos(PREFETCH);
        getChannel().basicConsume(name, false, this);
    }

    void pause() {
        paused = true;
    }

    void flush() {
        gate.flush(true);
    }

    /** Waits while closing would leave a message in the broker twice. */
    void awaitCopies(Duration limit) {
        copies.awaitWhile(() -> !copying.isEmpty() && getChannel().isOpen(), limit);
    }

    boolean isIdle() {
        return unsettled.get() == 0;
    }

    /**
     * When a queue is deleted and at once declared again, RabbitMQ 3.10 can keep its consumer, assign it messages and
     * never send them. So a consumer is replaced once we declare the queue, or, as another instance may have done so,
     * after a long silence.
     */
    boolean isSound() {
        return getChannel().isOpen()
                && !paused
                && Objects.equals(queueCreatedAt, broker.topology().createdAt(name));
    }

    boolean isSilent() {
        return isIdle() && System.nanoTime() - lastHeard >= LONGEST_SILENCE.toNanos();
    }

    @Override
    public void handleCancel(String consumerTag) {
        paused = true;
        onEnd.run();
    }

    @Override
    public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body) {
        long tag = envelope.getDeliveryTag();
        RawMessage message = asInErrorQueue(envelope, new RawMessage(properties, body));
        lastHeard = System.nanoTime();
        unsettled.incrementAndGet();
        gate.arrived(tag, envelope);
        EvictedMessage evicted = EvictedMessage.of(route.deadLetters().queue(), envelope.getExchange(), message);
        AlertProgress progress = AlertProgress.of(envelope, message);
        Runnable alert = () -> handlers.after(Duration.ZERO, () -> {
            if (!paused && getChannel().isOpen()) {
                alert(tag, message, progress);
            }
        });
        // A producer can write any header, so what the broker took out of the consumed queue is always an alert.
        if (evicted != null && !evicted.deadLetterQueue().equals(route.queue())) {
            evicted(tag, evicted);
        } else if (AlertProgress.isNearDeliveryLimit(envelope, message)) {
            // A policy's delivery limit holds here too. A copy's count starts again.
            toBack(tag, message, progress, alert);
        } else {
            alert.run();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void evicted(long tag, EvictedMessage evicted) {
        Eviction eviction = new Eviction(broker, route.queue(), evicted.deadLetterQueue(), evicted.reason());
        if (evicted.isByLooking()) {
            RawMessage letter = restored(evicted);
            broker.publisher().publish(new Copy(tag, Destination.queue(evicted.deadLetterQueue()), letter, null));
            evictions.report(eviction);
        } else if (evicted.isByLimit()) {
            evictions.report(eviction);
            handlers.deleted(eviction).thenRun(() -> ack(tag));
        } else {
            ack(tag);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void alert(long tag, RawMessage alert, AlertProgress progress) {
        handlers.call(
                        route.queue(),
                        () -> DeadLetterMapper.read(route.queue(), alert, Instant.now()),
                        progress.handled())
                .thenAccept(handled -> settle(tag, alert, progress.rounds(), handled));
    }

    private void settle(long tag, RawMessage alert, int rounds, Set<String> handled) {
        if (handlers.areAllIn(handled)) {
            ack(tag);
        } else {
            Duration pause = AFTER_FAILURE.delay(rounds);
            handlers.after(pause, () -> toBack(tag, alert, new AlertProgress(handled, rounds + 1), () -> requeue(tag)));
        }
    }

    private void toBack(long tag, RawMessage message, AlertProgress progress, Runnable ifTooLarge) {
        broker.publisher().publish(new Copy(tag, route.alerts(), progress.stamp(message, frameBytes()), ifTooLarge));
    }

    /** Undoes the move from the error queue to the one behind it. */
    private RawMessage asInErrorQueue(Envelope envelope, RawMessage delivered) {
        String errorQueue = route.alerts().queue();
        EvictedMessage moved =
                name.equals(errorQueue) ? null : EvictedMessage.of(errorQueue, envelope.getExchange(), delivered);
        return moved == null ? delivered : restored(moved);
    }

    private RawMessage restored(EvictedMessage evicted) {
        return evicted.restored(String.valueOf(broker.factory().getUsername()), frameBytes());
    }

    private int frameBytes() {
        return getChannel().getConnection().getFrameMax();
    }

    private void ack(long tag) {
        gate.ack(tag, false);
        copying.remove(tag);
        copies.changed();
        unsettled.decrementAndGet();
    }

    private void requeue(long tag) {
        gate.reject(tag, true);
        unsettled.decrementAndGet();
    }

    /** Takes the place of a delivery, which is acked once the copy is stored. */
    private final class Copy implements PublishRequest {
        private final long tag;
        private final Destination destination;
        private final @Nullable Runnable ifTooLarge;
        private volatile RawMessage content;

        /** @param ifTooLarge null to keep trying, with the delivery unacked */
        Copy(long tag, Destination destination, RawMessage content, @Nullable Runnable ifTooLarge) {
            this.ifTooLarge = ifTooLarge;
            copying.add(tag);
            this.tag = tag;
            this.destination = destination;
            this.content = content;
        }

        @Override
        public Destination destination() {
            return destination;
        }

        @Override
        public @Nullable RawMessage content() {
            return getChannel().isOpen() ? content : null;
        }

        @Override
        public void stored() {
            Threads.after(broker.acks(), broker.topology().untilDurable(destination.queue()), () -> ack(tag));
        }

        @Override
        public boolean refused(Refusal refusal) {
            if (refusal.kind() != Refusal.Kind.UNACCEPTABLE) {
                return true;
            }
            if (content.properties().getUserId() != null) {
                content = DeliveryCopier.anonymous(content);
            } else if (ifTooLarge != null) {
                copying.remove(tag);
                copies.changed();
                Threads.after(broker.acks(), Duration.ZERO, ifTooLarge);
                return false;
            }
            return true;
        }
    }
}
