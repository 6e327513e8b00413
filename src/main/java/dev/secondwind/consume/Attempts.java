package dev.secondwind.consume;

import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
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

    private final Line line;
    private final Call call;

    Attempts(Line line, Call call) {
        this.line = line;
        this.call = call;
    }

    /** Throws only what the container has to act on: a failure on a queue that we leave alone, or the need to roll back. */
    void run(List<Part> all) throws Throwable {
        List<Part> parts = readable(all);
        while (!parts.isEmpty()) {
            Throwable thrown = call.run(parts);
            if (thrown == null && !any(parts, Attempts::hasOwnFailure)) {
                return;
            }
            if (thrown != null
                    && (call.queue() == null || line.attachment.transactions().exempts(thrown))) {
                throw thrown;
            }
            Throwable failure = thrown == null ? null : line.attachment.report(thrown);
            Outcome outcome = outcome(parts, failure, thrown != null && line.transacted && call.undoes(thrown));
            if (thrown != null && call.needsRollback(thrown)) {
                outcome.failed().forEach((delivery, cause) -> {
                    delivery.failure = cause;
                    // The container's reject has to find it open.
                    if (delivery.claim()) {
                        line.gate.reopen(delivery.tag, delivery);
                    }
                });
                line.blamed = true;
                throw new RollBack();
            }
            parts = settle(parts, outcome);
            if (thrown != null
                    && any(all, part -> !part.isCovered() && outcome.failed().containsKey(part.delivery()))) {
                parts.forEach(part -> line.gate.reject(part.delivery().tag, true));
                throw thrown;
            }
        }
    }

    /** Parks what a post-processor could not read, and returns the rest. */
    private List<Part> readable(List<Part> parts) throws Throwable {
        if (!any(parts, part -> Guards.isUnreadable(part.message()))) {
            return parts;
        }
        for (Part part : parts) {
            if (!part.isCovered()) {
                Guards.rethrowAsItWas(part.message());
            }
            try {
                Guards.rethrowIfUnreadable(part.message());
            } catch (ListenerExecutionFailedException e) {
                part.delivery().message = part.message();
                part.delivery().covered().fail(part.delivery(), line.attachment.report(e));
            }
        }
        return parts.stream().filter(Part::isOpen).toList();
    }

    /** A loop, as a stream costs more than the test for the one part that most calls have. */
    private static boolean any(List<Part> parts, Predicate<Part> test) {
        for (Part part : parts) {
            if (test.test(part)) {
                return true;
            }
        }
        return false;
    }

    private static boolean hasOwnFailure(Part part) {
        return part.delivery().nack != null || part.delivery().failure != null;
    }

    private Outcome outcome(List<Part> parts, @Nullable Throwable failure, boolean undone) {
        Outcome outcome = failure == null
                ? new Outcome(new LinkedHashMap<>(), List.of())
                : Outcome.of(call.handedOver(), failure, undone);
        for (Part part : parts) {
            Delivery delivery = part.delivery();
            Throwable unconverted = delivery.failure;
            Boolean nack = delivery.nack;
            if (nack != null) {
                Throwable after = outcome.failed().get(delivery);
                outcome.failed().put(delivery, Line.nacked(nack, after == null ? null : Causes.unwrap(after)));
            }
            if (unconverted != null) {
                outcome.failed().put(delivery, unconverted);
            }
            delivery.nack = null;
            delivery.failure = null;
        }
        return outcome;
    }

    /** Returns the parts for the next call, having waited for those that retry in place. */
    private List<Part> settle(List<Part> parts, Outcome outcome) {
        Set<Delivery> inPlace = new HashSet<>();
        Duration wait = Duration.ZERO;
        for (Map.Entry<Delivery, Throwable> entry : outcome.failed().entrySet()) {
            Delivery delivery = entry.getKey();
            CoveredQueue queue = delivery.queue;
            Throwable failure = Causes.unwrap(entry.getValue());
            Decision decision = queue == null ? null : queue.judge(delivery, failure);
            if (decision instanceof Decision.Retry retry
                    && delivery.covered().policy().ordered()) {
                inPlace.add(delivery);
                wait = Collections.max(List.of(wait, retry.delay()));
            } else {
                delivery.takenOver = true;
                if (decision != null) {
                    delivery.covered().carryOut(delivery, failure, decision);
                }
            }
        }
        if (inPlace.isEmpty() && outcome.unreached().isEmpty()) {
            return List.of();
        }
        Set<Delivery> unreached = outcome.unreached().stream()
                .filter(Part::isOpen)
                .map(Part::delivery)
                .collect(Collectors.toSet());
        if (Threads.waitWhile(() -> !line.isClosing(), wait)
                || Thread.currentThread().isInterrupted()) {
            // They stay held, so the broker takes them back when the channel closes.
            line.halted = true;
            unreached.forEach(delivery -> line.gate.hold(delivery.tag));
            inPlace.forEach(delivery -> delivery.takenOver = true);
            return List.of();
        }
        for (Delivery delivery : inPlace) {
            delivery.received().nextAttempt();
            line.gate.reopen(delivery.tag, delivery);
        }
        return parts.stream()
                .filter(part -> inPlace.contains(part.delivery()) || unreached.contains(part.delivery()))
                .toList();
    }
}
