package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.DeliveryCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.policy.Decision;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.ListenerCallbacks;
import dev.secondwind.topology.Route;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The copies of one held delivery. The original is released when the last of them is stored, and never before. */
final class PendingRepublish {

    /** Where a copy goes instead, after a refusal that waiting would not mend. */
    record Detour(Refusal.Kind on, Supplier<Destination> to) {}

    private final ConsumerChannel channel;
    private final ListenerCallbacks callbacks;
    private final Set<PendingRepublish> pending;
    private final Delivery delivery;
    private final @Nullable Decision decision;

    /** The copies that are not yet confirmed, plus one until {@link #seal}. */
    private final AtomicInteger unstored = new AtomicInteger(1);

    /** Set when the broker takes the original another way, so that the copies are withdrawn. */
    private volatile boolean calledOff;

    private final CompletableFuture<Void> over = new CompletableFuture<>();

    /** Whether the broker deletes the original if it takes it back a few more times. */
    private final boolean endangered;

    /**
     * @param pending the channel's, where it stays until it is over
     * @param decision null where the message is only moved, with no attempt made
     */
    PendingRepublish(
            ConsumerChannel channel,
            ListenerCallbacks callbacks,
            Set<PendingRepublish> pending,
            Delivery delivery,
            @Nullable Decision decision) {
        this.channel = channel;
        this.callbacks = callbacks;
        this.pending = pending;
        this.decision = decision;
        this.delivery = delivery;

        this.endangered = delivery.queue().counts().endanger(delivery.received());
        delivery.copying();
        pending.add(this);
    }

    /** False where the message is only moved. */
    boolean followsAnAttempt() {
        return decision != null;
    }

    Delivery delivery() {
        return delivery;
    }

    PendingRepublish copy(Destination destination, RawMessage content) {
        return copy(destination, content, null);
    }

    PendingRepublish copy(Destination destination, RawMessage content, @Nullable Detour detour) {
        return publish(new Copy(destination, content, detour, null));
    }

    /** The alert goes out only once the dead letter is stored, so that it is never about a message that is not there. */
    PendingRepublish park(DeliveryCopier.Parked parked) {
        Route route = delivery.queue().route();
        unstored.incrementAndGet();
        return publish(new Copy(
                route.deadLetters(), parked.letter(), null, new Copy(route.alerts(), parked.alert(), null, null)));
    }

    private PendingRepublish publish(Copy copy) {
        unstored.incrementAndGet();
        channel.broker().publisher().publish(copy);
        return this;
    }

    /** Gives up copies that are still not stored, and leaves the original held. */
    void withdraw() {
        calledOff = true;
        end();
    }

    void finish() {
        seal();
        awaitIfTransacted();
    }

    /** No more copies follow. */
    void seal() {
        stored();
    }

    /** A transacted consumer waits, as its commit has to carry the ack. */
    void awaitIfTransacted() {
        if (channel.isTransacted()) {
            await(Duration.ofDays(1));
        }
    }

    void await(Duration limit) {
        // At shutdown it stays held, and the broker takes it back.
        channel.awaitWhile(() -> !over.isDone() && !channel.isClosing(), limit);
    }

    /**
     * The broker has the original back. Taking an endangered one again and again, while no copy can be stored, would
     * end in its deletion. So its copy goes on, at the price of a duplicate, and the consumer waits for that.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    void channelClosed() {
        if (endangered && channel.container().isActive()) {
            CoveredQueue queue = delivery.queue();
            queue.log().standsStill(delivery.received());
            Runnable resume = queue.pauseState().suspend();
            Runnable callOff = channel.broker().beforeClose(() -> over.complete(null));
            over.thenRun(() -> {
                callOff.run();
                resume.run();
            });
        }
    }

    private void stored() {
        if (unstored.decrementAndGet() == 0) {
            delivery.release();
            if (decision != null) {
                callbacks.settled(delivery.queue(), delivery.received(), decision);
            }
            end();
        }
    }

    private void end() {
        pending.remove(this);
        over.complete(null);
        channel.changed();
    }

    private final class Copy implements PublishRequest {
        private final Destination destination;
        private final @Nullable Detour detour;
        private final @Nullable Copy next;
        private volatile RawMessage content;

        Copy(Destination destination, RawMessage content, @Nullable Detour detour, @Nullable Copy next) {
            this.next = next;
            this.destination = destination;
            this.content = content;
            this.detour = detour;
        }

        @Override
        public Destination destination() {
            return destination;
        }

        /** Once the channel has closed, the broker has the original back, and a copy would be a duplicate. */
        @Override
        public @Nullable RawMessage content() {
            return (channel.raw().isOpen() || endangered) && !calledOff ? content : null;
        }

        @Override
        public void stored() {
            if (next != null) {
                channel.broker().publisher().publish(next);
            }
            Duration wait = channel.broker().topology().untilDurable(destination.queue());
            if (wait.isZero()) {
                PendingRepublish.this.stored();
            } else {
                Threads.after(channel.broker().acks(), wait, PendingRepublish.this::stored);
            }
        }

        @Override
        public boolean refused(Refusal refusal) {
            if (detour != null && refusal.kind() == detour.on()) {
                channel.broker().publisher().publish(new Copy(detour.to().get(), content, null, next));
                return false;
            }
            if (refusal.kind() == Refusal.Kind.UNACCEPTABLE) {
                if (content.properties().getUserId() != null) {
                    content = DeliveryCopier.anonymous(content);
                } else if (delivery.queue().hasOurDeadLetterExchange() && KeyedSource.of(delivery) == null) {
                    callOff(refusal);
                    return false;
                }
            }
            return true;
        }
    }

    /** The broker's own dead-lettering has no size limit. */
    private synchronized void callOff(Refusal refusal) {
        if (!calledOff) {
            calledOff = true;
            delivery.queue().log().uncopyable(delivery.received(), refusal.detail());
            Threads.after(channel.broker().acks(), Duration.ZERO, () -> {
                delivery.reject(false);
                callbacks.settled(delivery.queue(), delivery.received(), new Decision.Park(Decision.Reason.OVERSIZED));
                withdraw();
            });
        }
    }
}
