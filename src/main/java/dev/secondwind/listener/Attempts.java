package dev.secondwind.listener;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.retry.ChannelRetries;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.listener.ListenerExecutionFailedException;

/** Sees the messages of one invocation through: calls the listener, has each failure judged, and calls again where that is due. */
final class Attempts {

    private final ContainerListener listener;
    private final ChannelRetries retries;
    private final ConsumerChannel channel;
    private final ListenerCall call;

    Attempts(ContainerListener listener, ChannelRetries retries, ListenerCall call) {
        this.listener = listener;
        this.retries = retries;
        this.channel = retries.channel();
        this.call = call;
    }

    /** Throws only what the container has to act on: a failure on a queue that we leave alone, or the need to roll back. */
    void run(List<DeliveredMessage> all) throws Throwable {
        List<DeliveredMessage> messages = readable(all);
        while (!messages.isEmpty()) {
            Throwable thrown = call.run(messages);
            if (thrown == null && !any(messages, each -> each.delivery().failedDuringCall())) {
                return;
            }
            if (thrown != null
                    && (call.queue() == null || listener.transactions().exempts(thrown))) {
                throw thrown;
            }
            CallOutcome outcome = outcome(messages, thrown);
            if (thrown != null && call.needsRollback(thrown)) {
                retries.acks().blame(outcome.failed());
                throw new RollbackRequest();
            }
            messages = settle(messages, outcome);
            if (thrown != null
                    && any(all, each -> !each.isCovered() && outcome.failed().containsKey(each.delivery()))) {
                messages.forEach(each -> retries.requeuer().giveBack(each.delivery()));
                throw thrown;
            }
        }
    }

    /** Parks what a post-processor could not read, and returns the rest. */
    private List<DeliveredMessage> readable(List<DeliveredMessage> messages) throws Throwable {
        if (!any(messages, each -> UnreadableMessages.isUnreadable(each.message()))) {
            return messages;
        }
        for (DeliveredMessage each : messages) {
            if (!each.isCovered()) {
                UnreadableMessages.rethrowAsItWas(each.message());
            }
            try {
                UnreadableMessages.rethrowIfUnreadable(each.message());
            } catch (ListenerExecutionFailedException e) {
                each.delivery().unreadable(each.message());
                retries.failures().fail(each.delivery(), listener.report(e));
            }
        }
        return messages.stream().filter(DeliveredMessage::isOpen).toList();
    }

    private CallOutcome outcome(List<DeliveredMessage> messages, @Nullable Throwable thrown) {
        CallOutcome outcome = thrown == null
                ? new CallOutcome(new LinkedHashMap<>(), List.of())
                : CallOutcome.of(
                        call.handedOver(),
                        listener.report(thrown),
                        channel.isTransacted() && listener.transactions().undoes(thrown));
        for (DeliveredMessage each : messages) {
            outcome.failed().compute(each.delivery(), Delivery::takeFailure);
        }
        return outcome;
    }

    /** Returns the messages for the next call, having waited for those that retry in place. */
    private List<DeliveredMessage> settle(List<DeliveredMessage> messages, CallOutcome outcome) {
        Map<Delivery, Throwable> inPlace = new LinkedHashMap<>();
        CoveredQueue waitingOn = null;
        Duration wait = Duration.ZERO;
        for (Map.Entry<Delivery, Throwable> entry : outcome.failed().entrySet()) {
            Delivery delivery = entry.getKey();
            Throwable failure = Causes.unwrap(entry.getValue());
            Decision decision = delivery.isCovered() ? retries.failures().judge(delivery, failure) : null;
            if (decision instanceof Decision.Retry retry && delivery.queue().isOrdered()) {
                inPlace.put(delivery, failure);
                waitingOn = delivery.queue();
                wait = Collections.max(List.of(wait, retry.delay()));
            } else if (decision != null) {
                retries.failures().carryOut(delivery, failure, decision);
            }
        }
        if (inPlace.isEmpty() && outcome.unreached().isEmpty()) {
            return List.of();
        }
        Set<Delivery> unreached = outcome.unreached().stream()
                .filter(DeliveredMessage::isOpen)
                .map(DeliveredMessage::delivery)
                .collect(Collectors.toSet());
        if (waitingOn == null ? channel.isClosing() : !retries.inPlace().await(waitingOn, inPlace, wait)) {
            // They stay held, so the broker takes them back when the channel closes.
            channel.halt();
            unreached.forEach(Delivery::hold);
            return List.of();
        }
        for (Delivery delivery : inPlace.keySet()) {
            delivery.received().nextAttempt();
            delivery.reopen();
        }
        return messages.stream()
                .filter(each -> inPlace.containsKey(each.delivery()) || unreached.contains(each.delivery()))
                .toList();
    }

    /** A loop, as a stream costs more than the test for the one message that most calls have. */
    private static boolean any(List<DeliveredMessage> messages, Predicate<DeliveredMessage> test) {
        for (DeliveredMessage message : messages) {
            if (test.test(message)) {
                return true;
            }
        }
        return false;
    }
}
