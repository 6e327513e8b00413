package dev.secondwind.consume;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.BatchFailure;
import dev.secondwind.policy.Calls;
import dev.secondwind.policy.Causes;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.listener.adapter.InvocationResult;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Mono;

/** Gives a {@code CompletableFuture} or {@code Mono} result what a plain call has: a timeout, repeats, and order. */
@SuppressWarnings({"removal", "FutureReturnValueIgnored"})
final class AsyncResults {

    private static final boolean REACTOR =
            ClassUtils.isPresent("reactor.core.publisher.Mono", AsyncResults.class.getClassLoader());

    private final Supplier<InvocationResult> handler;
    private final CoveredQueue queue;
    private final Line line;

    private AsyncResults(Supplier<InvocationResult> handler, CoveredQueue queue, Line line) {
        this.handler = handler;
        this.queue = queue;
        this.line = line;
    }

    /** Calls the handler, and returns the result for Spring's adapter to wait on. */
    static InvocationResult follow(Supplier<InvocationResult> handler, boolean batch) {
        Call call = Call.current();
        CoveredQueue queue = call == null ? null : call.queue();
        InvocationResult result = handler.get();
        if (call == null || queue == null) {
            return result;
        }
        Object value = result.getReturnValue();
        if (call.hasMoreParts()) {
            // Spring acks for a future, which would settle the later parts too.
            return new InvocationResult(
                    join(toFuture(value)), result.getSendTo(), null, result.getBean(), result.getMethod());
        }
        if (value == null || !isAsync(value)) {
            // Spring acks only for a future, so any other return would stay unacked for ever.
            return call.line().attachment.acksByHand(result.getMethod())
                    ? result
                    : new InvocationResult(
                            CompletableFuture.completedFuture(value),
                            result.getSendTo(),
                            null,
                            result.getBean(),
                            result.getMethod());
        }
        Calls calls = queue.settings().calls();
        if (!batch && !queue.policy().ordered() && !calls.repeats() && calls.timeout() == null) {
            return result;
        }
        CompletableFuture<?> future;
        if (queue.policy().ordered() || calls.retryBean() != null) {
            // Order and a blocking retry policy both need the outcome on this thread.
            future = CompletableFuture.completedFuture(join(toFuture(value)));
        } else {
            future = new AsyncResults(handler, queue, call.line()).repeating(toFuture(value), calls.attempts() - 1);
            if (batch) {
                List<Part> parts = call.handedOver();
                future = future.handle(
                        (ignored, thrown) -> thrown == null ? null : failBatch(call.line(), parts, thrown));
            }
        }
        return new InvocationResult(
                future, result.getSendTo(), result.getReturnType(), result.getBean(), result.getMethod());
    }

    private CompletableFuture<Object> repeating(CompletableFuture<?> first, int callsLeft) {
        return timed(first).exceptionallyCompose(thrown -> {
            Throwable failure = Causes.unwrap(thrown);
            if (callsLeft == 0
                    || line.isClosing()
                    || !queue.policy().isTransient(failure)
                    || Causes.find(failure, BatchFailure.class) != null) {
                return CompletableFuture.failedFuture(failure);
            }
            Executor later = CompletableFuture.delayedExecutor(
                    queue.settings().calls().backOff().toMillis(), MILLISECONDS);
            return repeating(
                    CompletableFuture.supplyAsync(handler, later)
                            .thenCompose(again -> toFuture(again.getReturnValue())),
                    callsLeft - 1);
        });
    }

    private CompletableFuture<Object> timed(CompletableFuture<?> future) {
        CompletableFuture<Object> own = future.thenApply(value -> value);
        Duration timeout = queue.settings().calls().timeout();
        if (timeout != null) {
            ScheduledFuture<?> alarm = line.broker
                    .chores()
                    .schedule(
                            () -> {
                                if (own.completeExceptionally(Deadline.exceeded(timeout))) {
                                    future.cancel(true);
                                }
                            },
                            timeout.toNanos(),
                            NANOSECONDS);
            own.whenComplete((value, thrown) -> alarm.cancel(false));
        }
        return own;
    }

    /** Spring then acks the whole batch, which the gate keeps off the messages that are dealt with here. */
    private static @Nullable Object failBatch(Line line, List<Part> parts, Throwable thrown) {
        Outcome outcome = Outcome.of(parts, line.attachment.report(thrown), false);
        outcome.failed().forEach((delivery, failure) -> {
            if (delivery.queue == null) {
                line.gate.reject(delivery.tag, true);
            } else {
                delivery.queue.fail(delivery, failure);
            }
        });
        outcome.unreached().forEach(part -> line.gate.reject(part.delivery().tag, true));
        return null;
    }

    private static @Nullable Object join(CompletableFuture<?> future) {
        try {
            return future.get();
        } catch (ExecutionException e) {
            throw new ListenerExecutionFailedException(
                    "The listener's result failed", requireNonNullElse(e.getCause(), e));
        } catch (InterruptedException e) {
            future.cancel(true);
            Thread.currentThread().interrupt();
            throw new ListenerExecutionFailedException("The wait for the listener's result was interrupted", e);
        }
    }

    private static boolean isAsync(Object value) {
        return value instanceof CompletableFuture || (REACTOR && value instanceof Mono);
    }

    private static CompletableFuture<?> toFuture(@Nullable Object value) {
        if (value instanceof CompletableFuture<?> future) {
            return future;
        }
        return REACTOR && value instanceof Mono<?> mono ? mono.toFuture() : CompletableFuture.completedFuture(value);
    }
}
