package dev.secondwind.control;

import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Copier;
import dev.secondwind.envelope.Raw;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Parcel;
import dev.secondwind.publish.Refusal;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** Messages that go out through the publisher together, for a caller that waits. None is tried twice. */
public final class Shipment {

    /** How long confirms that are on their way still count after the caller has given up. */
    private static final Duration GRACE = Duration.ofSeconds(2);

    private static final Duration LIMIT = Duration.ofSeconds(20);

    private final Broker broker;
    private final Set<String> queues = new HashSet<>();
    private final AtomicInteger open = new AtomicInteger();
    private volatile boolean withdrawn;
    private volatile @Nullable String trouble;

    public Shipment(Broker broker) {
        this.broker = broker;
    }

    /** Sends one message and waits for its confirm. */
    public static Shipment store(Broker broker, Destination destination, Raw content) {
        Shipment shipment = new Shipment(broker);
        shipment.add(destination, content);
        String trouble = shipment.await();
        if (trouble != null) {
            throw new AmqpException(trouble);
        }
        return shipment;
    }

    /** @return tells whether the broker has the message */
    public BooleanSupplier add(Destination destination, Raw content) {
        Item item = new Item(destination, content);
        queues.add(destination.queue());
        open.incrementAndGet();
        broker.publisher().publish(item);
        return () -> item.stored;
    }

    /** Whether some answer is still to come. */
    public boolean isOpen() {
        return open.get() > 0;
    }

    /** Waits for a limited time, and returns why some message was not stored, or null if all were. */
    public @Nullable String await() {
        long start = System.nanoTime();
        return await(() -> System.nanoTime() - start > LIMIT.toNanos());
    }

    public @Nullable String await(BooleanSupplier giveUp) {
        Threads.waitWhile(() -> open.get() > 0 && !giveUp.getAsBoolean(), Duration.ofDays(1));
        boolean answered = Threads.waitWhile(() -> open.get() > 0, GRACE);
        withdrawn = true;
        return answered || trouble != null
                ? trouble
                : "The broker did not confirm in time. "
                        + String.join(". ", broker.troubles().values());
    }

    /** Waits until the confirms can be relied on, which takes a moment for a queue that has just been created. */
    public void awaitDurable() {
        Threads.waitWhile(
                () -> queues.stream()
                        .anyMatch(
                                queue -> !broker.topology().untilDurable(queue).isZero()),
                LIMIT);
    }

    private final class Item implements Parcel {

        private final Destination destination;
        private volatile Raw content;
        volatile boolean stored;

        Item(Destination destination, Raw content) {
            this.destination = destination;
            this.content = content;
        }

        @Override
        public Destination destination() {
            return destination;
        }

        @Override
        public @Nullable Raw content() {
            return withdrawn ? null : content;
        }

        @Override
        public void stored() {
            stored = true;
            open.decrementAndGet();
        }

        @Override
        public boolean refused(Refusal refusal) {
            if (refusal.kind() == Refusal.Kind.UNACCEPTABLE
                    && content.properties().getUserId() != null) {
                content = Copier.anonymous(content);
                return true;
            }
            trouble = "Cannot store a message in '%s': %s".formatted(destination.queue(), refusal.detail());
            open.decrementAndGet();
            return false;
        }
    }
}
