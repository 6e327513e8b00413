package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.ack.Nacks;
import dev.secondwind.queue.ListenerCallbacks;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.amqp.AmqpException;

/** What the acks, nacks and transactions of a container, or of its listener, mean for the deliveries of one channel. */
public final class ContainerAcks {

    private final ConsumerChannel channel;
    private final FailureHandler failures;
    private final Requeuer requeuer;
    private final ListenerCallbacks callbacks;

    /** Whether the transaction being rolled back has a known culprit, so that its other deliveries are blameless. */
    private volatile boolean culpritKnown;

    ContainerAcks(ConsumerChannel channel, FailureHandler failures, Requeuer requeuer, ListenerCallbacks callbacks) {
        this.channel = channel;
        this.failures = failures;
        this.requeuer = requeuer;
        this.callbacks = callbacks;
    }

    public void ack(long tag, boolean multiple) {
        for (Delivery delivery : channel.ack(tag, multiple)) {
            if (delivery.isCovered() && delivery.wasCalled()) {
                delivery.queue().pauseState().succeeded();
                callbacks.succeeded(delivery.queue(), delivery.received(), delivery.nanosSinceCall());
            }
        }
    }

    public void nack(long tag, boolean multiple, boolean requeue) {
        for (Delivery delivery : channel.gate().find(tag, multiple)) {
            if (!delivery.isCovered()) {
                delivery.reject(requeue);
            } else if (!delivery.wasCalled()) {
                handedBack(delivery);
            } else {
                nacked(delivery, requeue, multiple && delivery.tag() != tag);
            }
        }
    }

    private void handedBack(Delivery delivery) {
        if (channel.isHalted() || (delivery.queue().isOrdered() && channel.isClosing())) {
            channel.halt();
            // The close gives it back behind the one that is held, where a requeue would put it ahead.
            delivery.hold();
        } else {
            requeuer.giveBack(delivery);
        }
    }

    /** @param earlier whether it only lies before the tag of a cumulative nack */
    private void nacked(Delivery delivery, boolean requeue, boolean earlier) {
        Throwable failure = delivery.knownFailure();
        boolean manual = channel.container().isManual();
        if (channel.isTransacted() && culpritKnown && failure == null) {
            requeuer.giveBack(delivery);
        } else if (Thread.currentThread().equals(delivery.caller())) {
            delivery.nackedDuringCall(requeue);
        } else if (failure != null) {
            failures.fail(delivery, failure);
        } else if (channel.isTransacted() && !manual) {
            failures.fail(delivery, new AmqpException("The transaction failed to commit, or was marked for rollback"));
        } else if (manual || !earlier) {
            failures.fail(delivery, Nacks.asFailure(requeue, null));
        } else {
            // It succeeded, and a later one failed.
            ack(delivery.tag(), false);
        }
    }

    /** The container is about to roll back for these failures, and to reject everything in its transaction. */
    public void blame(Map<Delivery, Throwable> culprits) {
        culprits.forEach(Delivery::causedRollback);
        culpritKnown = true;
    }

    /**
     * Rolls back what one call has published.
     *
     * @param earlierToo whether that also undoes the work on the transaction's earlier deliveries, which then come again
     */
    public void rollBack(List<Delivery> ofCall, boolean earlierToo) throws IOException {
        channel.raw().txRollback();
        channel.rolledBack();
        if (earlierToo && !channel.container().isManual()) {
            Set<Delivery> own = Set.copyOf(ofCall);
            channel.gate().find(ofCall.get(0).tag(), true).stream()
                    .filter(earlier -> !own.contains(earlier))
                    .forEach(requeuer::giveBack);
        }
    }

    public void beforeCommit() {
        requeuer.requireTransaction();
        channel.gate().flush(true);
    }

    public void committed() {
        culpritKnown = false;
        channel.committed();
    }
}
