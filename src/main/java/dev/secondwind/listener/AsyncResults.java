package dev.secondwind.listener;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.rabbitmq.client.Channel;
import dev.secondwind.BatchFailure;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.policy.CallSettings;
import dev.secondwind.policy.Causes;
import dev.secondwind.queue.CoveredQueue;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.listener.adapter.InvocationResult;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Mono;

/** Gives a {@code CompletableFuture} or {@code Mono} result what a plain call has: a timeout, repeats, and order. */
@SuppressWarnings({"removal", "FutureReturnValueIgnored"})
public final class AsyncResults {

    private static final boolean REACTOR =
            ClassUtils.isPresent("reactor.core.publisher.Mono", AsyncResults.class.getClassLoader());

    private final Supplier<InvocationResult> handler;
    private final CoveredQueue queue;
    private final ConsumerChannel channel;

    private AsyncResults(Supplier<InvocationResult> handler, CoveredQueue queue, ConsumerChannel channel) {
        this.handler = handler;
        this.queue = queue;
        this.channel = channel;
    }

    /** Calls the handler, and returns the result for Spring's adapter to wait on. */
    public static InvocationResult follow(Supplier<InvocationResult> handler, boolean batch) {
        ListenerCall call = ListenerCall.current();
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
            return acksByHand(call, result.getMethod())
                    ? result
                    : new InvocationResult(
                            CompletableFuture.completedFuture(value),
                            result.getSendTo(),
                            null,
                            result.getBean(),
                            result.getMethod());
        }
        CallSettings calls = queue.settings().calls();
        if (!batch && !queue.isOrdered() && !calls.repeats() && calls.timeout() == null) {
            return result;
        }
        CompletableFuture<?> future;
        if (queue.isOrdered() || calls.retryBean() != null) {
            // Order and a blocking retry policy both need the outcome on this thread.
            future = CompletableFuture.completedFuture(join(toFuture(value)));
        } else {
            future = new AsyncResults(handler, queue, call.retries().channel())
                    .repeating(toFuture(value), calls.attempts() - 1);
            if (batch) {
                List<DeliveredMessage> messages = call.handedOver();
                future = future.handle((ignored, thrown) -> thrown == null ? null : failBatch(call, messages, thrown));
            }
        }
        return new InvocationResult(
                future, result.getSendTo(), result.getReturnType(), result.getBean(), result.getMethod());
    }

    private static boolean acksByHand(ListenerCall call, @Nullable Method method) {
        return call.retries().channel().container().acksByHand()
                && (method == null || Stream.of(method.getParameterTypes()).anyMatch(Channel.class::isAssignableFrom));
    }

    private CompletableFuture<Object> repeating(CompletableFuture<?> first, int callsLeft) {
        return timed(first).exceptionallyCompose(thrown -> {
            Throwable failure = Causes.unwrap(thrown);
            if (callsLeft == 0
                    || channel.isClosing()
                    || !queue.policy().isTransient(failure)
                    || Causes.find(failure, BatchFailure.class) != null) {
                return CompletableFuture.failedFuture(failure);
            }
            Executor later = CompletableFuture.delayedExecutor(
                    queue.settings().calls().backOff().toMillis(),
                    MILLISECONDS,
                    channel.broker().callbacks());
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
            // Ending either future runs what waits for it: error handlers, policies and the listener's own callbacks.
            Runnable expire = () -> {
                if (own.completeExceptionally(CallTimeout.exceeded(timeout))) {
                    future.cancel(true);
                }
            };
            ScheduledFuture<?> alarm = channel.broker()
                    .scheduler()
                    .schedule(() -> channel.broker().callbacks().execute(expire), timeout.toNanos(), NANOSECONDS);
            own.whenComplete((value, thrown) -> alarm.cancel(false));
        }
        return own;
    }

    /** Spring then acks the whole batch, which the gate keeps off the messages that are dealt with here. */
    private static @Nullable Object failBatch(ListenerCall call, List<DeliveredMessage> messages, Throwable thrown) {
        CallOutcome outcome = CallOutcome.of(messages, call.listener().report(thrown), false);
        outcome.failed().forEach((delivery, failure) -> {
            if (!delivery.isCovered()) {
                delivery.reject(true);
            } else {
                call.retries().failures().fail(delivery, failure);
            }
        });
        outcome.unreached().forEach(each -> call.retries().requeuer().giveBack(each.delivery()));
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

    public static boolean isAsync(Object value) {
        return value instanceof CompletableFuture || (REACTOR && value instanceof Mono);
    }

    private static CompletableFuture<?> toFuture(@Nullable Object value) {
        if (value instanceof CompletableFuture<?> future) {
            return future;
        }
        return REACTOR && value instanceof Mono<?> mono ? mono.toFuture() : CompletableFuture.completedFuture(value);
    }
}
