package dev.secondwind.retry;

import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.Assert;

/** How one channel's unfinished deliveries go back to their queue, at a pause or before the channel closes. */
public final class Requeuer {

    private static final Log log = LogFactory.getLog(Requeuer.class);
    private static final Duration DRAIN_LIMIT = Duration.ofSeconds(3);

    private final ConsumerChannel channel;
    private final FailureHandler failures;
    private final Forwarder forwarder;
    private final ReentrantLock draining = new ReentrantLock();
    private volatile boolean replacedAny;

    /** Set once we have ended the channel's transaction, to which a listener that is still running must add nothing. */
    private volatile boolean transactionEnded;

    Requeuer(ConsumerChannel channel, FailureHandler failures, Forwarder forwarder) {
        this.channel = channel;
        this.failures = failures;
        this.forwarder = forwarder;
        Runnable callOff = channel.broker().beforeClose(this::drain);
        channel.raw().addShutdownListener(cause -> callOff.run());
    }

    /** Lets go of an open or held delivery that has had no attempt, without using up its deliveries. */
    public void giveBack(Delivery delivery) {
        if (needsCopy(delivery) && !delivery.queue().isOrdered()) {
            delivery.hold();
            replace(delivery).finish();
        } else {
            delivery.reject(true);
        }
    }

    private boolean needsCopy(Delivery delivery) {
        return delivery.isCovered()
                && delivery.queue().counts().needsCopyToGoBack(delivery.received())
                && channel.raw().isOpen()
                && !channel.isRevoked();
    }

    private PendingRepublish replace(Delivery delivery) {
        replacedAny = true;
        return forwarder.replace(delivery);
    }

    public void requireTransaction() {
        Assert.state(!transactionEnded, "The container has stopped, and its transaction was rolled back");
    }

    /**
     * Before the channel closes, which gives back whatever is unacked. Copies on their way get a moment, so that a clean
     * shutdown makes no duplicates, and what has been given back before is replaced by a copy.
     */
    public void drain() {
        // The container's thread and the broker's shutdown can both come here, and neither may close under the other.
        draining.lock();
        try {
            settleWhatCanBe();
        } finally {
            draining.unlock();
        }
    }

    private void settleWhatCanBe() {
        for (Delivery delivery : channel.gate().unsettled()) {
            if (!delivery.isCopying()
                    && needsCopy(delivery)
                    && !delivery.queue().isOrdered()
                    && !CrashGuard.isExiting(delivery)) {
                delivery.hold();
                replace(delivery).seal();
            }
        }
        awaitCopies();
        boolean detoured = false;
        List<PendingRepublish> unstored = failures.pending().stream()
                .sorted(Comparator.comparingLong(each -> each.delivery().tag()))
                .toList();
        for (PendingRepublish stuck : unstored) {
            // Its own queue may take what a delay queue or the dead-letter queue refuses.
            if (stuck.followsAnAttempt() && stuck.delivery().isCopying() && needsCopy(stuck.delivery())) {
                stuck.withdraw();
                replace(stuck.delivery()).seal();
                detoured = true;
            }
        }
        if (detoured) {
            awaitCopies();
        }
        if (!channel.isTransacted()) {
            channel.gate().flush(true);
        } else if (replacedAny && !transactionEnded) {
            commitOnlyTheCopies();
        }
    }

    private void awaitCopies() {
        // The container interrupts a listener that outlasts its shutdown, and that thread may be this one.
        boolean interrupted = Thread.interrupted();
        channel.awaitWhile(
                () -> !failures.pending().isEmpty() && channel.raw().isOpen(),
                channel.broker().troubles().isEmpty() ? DRAIN_LIMIT : DRAIN_LIMIT.dividedBy(3));
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void commitOnlyTheCopies() {
        transactionEnded = true;
        try {
            channel.raw().txRollback();
            channel.rolledBack();
            channel.gate().flush(true);
            channel.raw().txCommit();
        } catch (IOException | ShutdownSignalException e) {
            log.debug("The channel closed, so the broker delivers the originals again beside their copies", e);
        }
    }
}
