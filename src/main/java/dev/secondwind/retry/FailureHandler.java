package dev.secondwind.retry;

import dev.secondwind.Verdict;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.config.KeyOrderSettings;
import dev.secondwind.envelope.DeliveryCopier;
import dev.secondwind.envelope.NextDelivery;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.policy.Decision.Reason;
import dev.secondwind.policy.RetryRules;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Refusal;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.Route;
import java.time.Duration;
import java.util.Collection;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Judges each failed attempt on one channel, and publishes the copy that follows: a retry, or a dead letter. */
public final class FailureHandler {

    private final ConsumerChannel channel;
    private final RetryContext context;
    private final DeliveryCopier copier;
    private final Set<PendingRepublish> pending = ConcurrentHashMap.newKeySet();

    FailureHandler(ConsumerChannel channel, RetryContext context) {
        this.channel = channel;
        this.context = context;
        this.copier = new DeliveryCopier(
                context.instance(),
                channel.broker().factory().getUsername(),
                channel.raw().getConnection().getFrameMax());
        Runnable uncount = channel.broker().countHeld(queue -> (int) pending.stream()
                .filter(each -> each.delivery().queue().name().equals(queue))
                .count());
        channel.raw().addShutdownListener(cause -> {
            pending.forEach(PendingRepublish::channelClosed);
            uncount.run();
        });
    }

    /** {@link #judge} and {@link #carryOut} in one step, for a caller that never retries in place. */
    public void fail(Delivery delivery, Throwable thrown) {
        Throwable failure = Causes.unwrap(thrown);
        Decision decision = judge(delivery, failure);
        if (decision != null) {
            carryOut(delivery, failure, decision);
        }
    }

    /** Holds the delivery, records the failure and decides; null if the failure does not count and is dealt with. */
    public @Nullable Decision judge(Delivery delivery, Throwable failure) {
        CoveredQueue queue = delivery.queue();
        if (!delivery.holdToJudge()) {
            queue.log().failedAfterSettling(failure);
            return null;
        }
        ReceivedMessage received = delivery.received();
        long now = System.currentTimeMillis();
        Verdict verdict = RetryRules.verdictIn(failure);
        if (verdict == null) {
            verdict = context.callbacks().askPolicies(delivery.message(), received.attempt(), failure);
        }
        RetryRules policy = queue.policy();
        Decision decision = policy.decide(received.attempt(), failure, verdict, queue.millisLeft(received, now));
        if (channel.isClosing() && !(decision instanceof Decision.Discard)) {
            // The shutdown may be the cause. It stays held, so the broker takes it back when the channel closes.
            if (queue.isOrdered()) {
                channel.halt();
            }
            return null;
        }
        if (looksLikeOutage(decision)
                && !RetryRules.isChosenWait(failure)
                && !queue.pauseState().breakerCountsFailure()) {
            // On its last attempt, it waits as long as it would have on its first.
            Decision again =
                    decision instanceof Decision.Retry ? decision : policy.decide(1, failure, verdict, Long.MAX_VALUE);
            postpone(delivery, again instanceof Decision.Retry retry ? retry.delay() : Duration.ZERO, false)
                    .finish();
            return null;
        }
        record(delivery, failure, decision, now);
        return decision;
    }

    public void carryOut(Delivery delivery, Throwable failure, Decision decision) {
        if (decision instanceof Decision.Retry retry) {
            sendRound(delivery, delivery.received().attempt() + 1, retry.delay(), false, retry, failure)
                    .finish();
        } else if (decision instanceof Decision.Park park) {
            park(delivery, park.reason(), failure).finish();
            context.onParked().accept(delivery.message(), failure);
        } else {
            delivery.release();
            context.callbacks().settled(delivery.queue(), delivery.received(), decision);
        }
    }

    /** Sends it round again without counting an attempt. */
    PendingRepublish postpone(Delivery delivery, Duration delay, boolean suspect) {
        return sendRound(delivery, delivery.received().attempt(), delay, suspect, null, null);
    }

    private PendingRepublish sendRound(
            Delivery delivery,
            int attempt,
            Duration delay,
            boolean suspect,
            @Nullable Decision decision,
            @Nullable Throwable failure) {
        Route route = delivery.queue().route();
        KeyedSource keyed = KeyedSource.of(delivery);
        boolean keptWithKey = keyed != null && keyed.keepsRetry();
        boolean hopping = !keptWithKey && !route.offers(delay);
        long due = System.currentTimeMillis() + delay.toMillis();
        RawMessage copy = copier.retry(delivery.received(), new NextDelivery(attempt, due, hopping, suspect));
        if (copy == null) {
            return park(delivery, Reason.OVERSIZED, failure);
        }
        PendingRepublish republish = republish(delivery, decision);
        if (keyed != null && keptWithKey) {
            keyed.retry(copy, due, failure);
            return republish;
        }
        if (delay.isZero()) {
            // A full queue cannot drain while we hold its messages, but a hop's dead-lettering waits for room.
            return republish.copy(
                    route.destinationFor(delay),
                    copy,
                    new PendingRepublish.Detour(Refusal.Kind.NACKED, () -> hopQueue(route, delay)));
        }
        return hopping
                ? republish.copy(hopQueue(route, delay), copy)
                : republish.copy(route.destinationFor(delay), route.stamp(copy, delay));
    }

    PendingRepublish parkUncalled(Delivery delivery, Reason reason, Throwable why) {
        record(delivery, why, new Decision.Park(reason), System.currentTimeMillis());
        return park(delivery, reason, why);
    }

    PendingRepublish park(Delivery delivery, Reason reason, @Nullable Throwable failure) {
        KeyOrderSettings order = delivery.queue().settings().keyOrder();
        DeliveryCopier.Parked parked = copier.park(
                delivery.received(),
                reason.label(),
                failure,
                System.currentTimeMillis(),
                order == null ? null : order.key());
        KeyedSource keyed = KeyedSource.of(delivery);
        if (keyed != null) {
            keyed.parked(delivery.received().messageId(), failure);
        }
        return republish(delivery, new Decision.Park(reason)).park(parked);
    }

    /** @param decision null where the message is only moved, with no attempt made */
    PendingRepublish republish(Delivery delivery, @Nullable Decision decision) {
        return new PendingRepublish(channel, context.callbacks(), pending, delivery, decision);
    }

    Destination hopQueue(Route route, Duration left) {
        // If it is missing, the copy is returned, and the repair declares it.
        Destination hop = route.hop(left);
        channel.broker().topology().keepAlive(hop.queue());
        return hop;
    }

    DeliveryCopier copier() {
        return copier;
    }

    /** The deliveries whose copies are on their way. */
    Collection<PendingRepublish> pending() {
        return pending;
    }

    private void record(Delivery delivery, Throwable failure, Decision decision, long now) {
        ReceivedMessage received = delivery.received();
        received.recordFailure(copier.instance(), failure, now);
        delivery.queue().log().failed(received, failure, decision);
        FailureSpans.record(
                delivery,
                delivery.wasCalled()
                        ? delivery.observation()
                        : channel.container().observation(),
                failure,
                decision);
        context.callbacks().failed(delivery.queue(), received, delivery.nanosSinceCall(), failure, decision);
    }

    private static boolean looksLikeOutage(Decision decision) {
        return decision instanceof Decision.Retry
                || (decision instanceof Decision.Park park && park.reason() == Reason.EXHAUSTED);
    }
}
