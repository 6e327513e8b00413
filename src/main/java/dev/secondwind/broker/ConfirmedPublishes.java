package dev.secondwind.broker;

import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.DeliveryCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** Messages that go out through the publisher together, for a caller that waits. None is tried twice. */
public final class ConfirmedPublishes {

    /** How long confirms that are on their way still count after the caller has given up. */
    private static final Duration GRACE = Duration.ofSeconds(2);

    private static final Duration LIMIT = Duration.ofSeconds(20);
    private static final Duration GIVE_UP_CHECK = Duration.ofMillis(50);

    private final Broker broker;
    private final Set<String> queues = new HashSet<>();
    private final AtomicInteger open = new AtomicInteger();
    private final Signal answers = new Signal();
    private final long start = System.nanoTime();
    private volatile boolean withdrawn;
    private volatile @Nullable Refusal refusal;
    private volatile @Nullable String trouble;

    public ConfirmedPublishes(Broker broker) {
        this.broker = broker;
    }

    /** Sends one message and waits for its confirm. */
    public static ConfirmedPublishes store(Broker broker, Destination destination, RawMessage content) {
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        publishes.add(destination, content);
        String trouble = publishes.await();
        if (trouble != null) {
            throw new AmqpException(trouble);
        }
        return publishes;
    }

    /** @return tells whether the broker has the message */
    public BooleanSupplier add(Destination destination, RawMessage content) {
        Request request = new Request(destination, content);
        queues.add(destination.queue());
        open.incrementAndGet();
        broker.publisher().publish(request);
        return () -> request.stored;
    }

    /** Whether some answer is still to come. */
    public boolean isOpen() {
        return open.get() > 0;
    }

    public boolean isOverdue() {
        return System.nanoTime() - start > LIMIT.toNanos();
    }

    /** The latest refusal of a message, or null. */
    public @Nullable Refusal refusal() {
        return refusal;
    }

    /** Waits for a limited time, and returns why some message was not stored, or null if all were. */
    public @Nullable String await() {
        return await(this::isOverdue);
    }

    public @Nullable String await(BooleanSupplier giveUp) {
        awaitAnswers(giveUp, Duration.ofDays(1));
        boolean answered = answers.awaitWhile(this::isOpen, GRACE);
        withdrawn = true;
        return answered || trouble != null
                ? trouble
                : "The broker did not confirm in time. "
                        + String.join(". ", broker.troubles().values());
    }

    /** Only waits: what is unanswered afterwards stays on its way. */
    public void awaitAnswers(BooleanSupplier giveUp, Duration limit) {
        answers.awaitWhile(() -> isOpen() && !giveUp.getAsBoolean(), limit, GIVE_UP_CHECK);
    }

    /** Waits until the confirms can be relied on, which takes a moment for a queue that has just been created. */
    public void awaitDurable() {
        Threads.sleep(queues.stream()
                .map(broker.topology()::untilDurable)
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO));
    }

    private void answered() {
        open.decrementAndGet();
        answers.changed();
    }

    private final class Request implements PublishRequest {

        private final Destination destination;
        private volatile RawMessage content;
        volatile boolean stored;

        Request(Destination destination, RawMessage content) {
            this.destination = destination;
            this.content = content;
        }

        @Override
        public Destination destination() {
            return destination;
        }

        @Override
        public @Nullable RawMessage content() {
            return withdrawn ? null : content;
        }

        @Override
        public void stored() {
            stored = true;
            answered();
        }

        @Override
        public boolean refused(Refusal refusal) {
            if (refusal.kind() == Refusal.Kind.UNACCEPTABLE
                    && content.properties().getUserId() != null) {
                content = DeliveryCopier.anonymous(content);
                return true;
            }
            ConfirmedPublishes.this.refusal = refusal;
            trouble = "Cannot store a message in '%s': %s".formatted(destination.queue(), refusal.detail());
            answered();
            return false;
        }
    }
}
