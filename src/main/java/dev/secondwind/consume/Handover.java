package dev.secondwind.consume;

import dev.secondwind.envelope.Copier;
import dev.secondwind.envelope.Raw;
import dev.secondwind.policy.Decision;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Parcel;
import dev.secondwind.publish.Refusal;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The copies of one held delivery. The original is released when the last of them is stored, and never before. */
final class Handover {

    /** Where a copy goes instead, after a refusal that waiting would not mend. */
    record Detour(Refusal.Kind on, Supplier<Destination> to) {}

    private final Delivery delivery;
    private final Line line;
    private final @Nullable Decision decision;
    private final AtomicInteger unstored = new AtomicInteger(1);

    /** Set when the broker takes the original another way, so that the copies are withdrawn. */
    private volatile boolean calledOff;

    private final CompletableFuture<Void> over = new CompletableFuture<>();

    /** Whether the broker deletes the original if it takes it back a few more times. */
    private final boolean endangered;

    /** @param decision null where the message is only moved, with no attempt made */
    Handover(Delivery delivery, @Nullable Decision decision) {
        this.decision = decision;
        this.delivery = delivery;
        this.line = delivery.line;
        this.endangered = delivery.covered().endangers(delivery.received());
        line.handovers.add(this);
    }

    boolean isFrom(String queue) {
        return delivery.covered().name().equals(queue);
    }

    Handover copy(Destination destination, Raw content) {
        return copy(destination, content, null);
    }

    Handover copy(Destination destination, Raw content, @Nullable Detour detour) {
        unstored.incrementAndGet();
        line.broker.publisher().publish(new Copy(destination, content, detour));
        return this;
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
        if (line.transacted) {
            await(Duration.ofDays(1));
        }
    }

    void await(Duration limit) {
        // At shutdown it stays held, and the broker takes it back.
        Threads.waitWhile(() -> !over.isDone() && !line.isClosing(), limit);
    }

    /**
     * The broker has the original back. Taking an endangered one again and again, while no copy can be stored, would
     * end in its deletion. So its copy goes on, at the price of a duplicate, and the consumer waits for that.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    void channelClosed() {
        if (endangered && line.attachment.isActive()) {
            CoveredQueue queue = delivery.covered();
            queue.log().standsStill(delivery);
            queue.flow().waitForCopies(1);
            Runnable callOff = line.broker.beforeClose(() -> over.complete(null));
            over.thenRun(() -> {
                callOff.run();
                queue.flow().waitForCopies(-1);
            });
        }
    }

    private void stored() {
        if (unstored.decrementAndGet() == 0) {
            line.gate.release(delivery.tag);
            if (decision != null) {
                delivery.covered().settled(delivery, decision);
            }
            line.handovers.remove(this);
            over.complete(null);
        }
    }

    private final class Copy implements Parcel {
        private final Destination destination;
        private final @Nullable Detour detour;
        private volatile Raw content;

        Copy(Destination destination, Raw content, @Nullable Detour detour) {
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
        public @Nullable Raw content() {
            return (line.channel.isOpen() || endangered) && !calledOff ? content : null;
        }

        @Override
        public void stored() {
            Duration wait = line.broker.topology().untilDurable(destination.queue());
            if (wait.isZero()) {
                Handover.this.stored();
            } else {
                Threads.after(line.broker.acks(), wait, Handover.this::stored);
            }
        }

        @Override
        public boolean refused(Refusal refusal) {
            if (detour != null && refusal.kind() == detour.on()) {
                line.broker.publisher().publish(new Copy(detour.to().get(), content, null));
                return false;
            }
            if (refusal.kind() == Refusal.Kind.UNACCEPTABLE) {
                if (content.properties().getUserId() != null) {
                    content = Copier.anonymous(content);
                } else if (delivery.covered().hasOurDeadLetterExchange()) {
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
            delivery.covered().log().uncopyable(delivery, refusal.detail());
            Threads.after(line.broker.acks(), Duration.ZERO, () -> {
                line.gate.reject(delivery.tag, false);
                delivery.covered().settled(delivery, new Decision.Park(Decision.Reason.OVERSIZED));
                line.handovers.remove(this);
                over.complete(null);
            });
        }
    }
}
