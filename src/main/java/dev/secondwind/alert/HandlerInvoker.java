package dev.secondwind.alert;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Calls the dead-letter handlers, one call at a time. A call that takes too long is left to finish on its thread, with
 * its alert unacked, and the next one starts.
 */
final class HandlerInvoker {

    private static final Log log = LogFactory.getLog(HandlerInvoker.class);
    private static final Duration CALL_LIMIT = Duration.ofSeconds(5);

    /** Bounds the threads. A handler with so many calls overdue counts as failing, and gets its letters again later. */
    private static final int MOST_OVERDUE = 4;

    private record Overdue(String handler, String queue, CompletableFuture<Boolean> call) {}

    private final Map<String, DeadLetterHandler> byName;
    private final ScheduledExecutorService dispatcher = Threads.single("secondwind-alerts");
    private final ExecutorService calls = Threads.onDemand("secondwind-handler");
    private final Set<Overdue> overdue = ConcurrentHashMap.newKeySet();
    private final RateLimitedLog warnings = new RateLimitedLog(log::warn);

    /** @param byName by bean name, in the order of their calls */
    HandlerInvoker(Map<String, DeadLetterHandler> byName) {
        this.byName = byName;
    }

    /** Runs the task on the one thread that may use {@link #call}. */
    void after(Duration delay, Runnable task) {
        Threads.after(dispatcher, delay, task);
    }

    boolean isStopped() {
        return dispatcher.isShutdown();
    }

    boolean areAllIn(Set<String> handled) {
        return handled.containsAll(byName.keySet());
    }

    /** Gives the letter to each handler that is not done with it. The result names those that are done afterwards. */
    CompletableFuture<Set<String>> call(String queue, Supplier<DeadLetter> letter, Set<String> done) {
        Set<String> handled = Collections.synchronizedSet(new LinkedHashSet<>(done));
        List<CompletableFuture<?>> results = new ArrayList<>();
        byName.forEach((name, handler) -> {
            if (!done.contains(name)) {
                results.add(call(name, handler, queue, letter).thenAccept(succeeded -> {
                    if (succeeded) {
                        handled.add(name);
                    }
                }));
            }
        });
        return CompletableFuture.allOf(results.toArray(CompletableFuture[]::new))
                .thenApply(ended -> handled);
    }

    /** Tells the handlers that want to know. Does not block. */
    CompletableFuture<Void> deleted(Eviction eviction) {
        return CompletableFuture.allOf(
                deferring().stream().map(handler -> handler.defer(eviction)).toArray(CompletableFuture[]::new));
    }

    /** For each handler with a call that is overdue, a sentence that says so. */
    Map<String, String> troubles() {
        Map<String, String> troubles = new TreeMap<>();
        overdue.forEach(late -> troubles.put(late.handler(), describe(late)));
        return troubles;
    }

    void stop(Duration limit) {
        Threads.stop(dispatcher, limit);
        calls.shutdownNow();
        deferring().forEach(handler -> handler.finish(limit));
    }

    private List<DeferringHandler> deferring() {
        return byName.values().stream()
                .filter(DeferringHandler.class::isInstance)
                .map(DeferringHandler.class::cast)
                .toList();
    }

    private CompletableFuture<Boolean> call(
            String name, DeadLetterHandler handler, String queue, Supplier<DeadLetter> letter) {
        try {
            if (handler instanceof DeferringHandler deferring) {
                return deferring.defer(letter.get()).thenApply(ended -> true);
            }
            if (overdue.stream().filter(late -> late.handler().equals(name)).count() >= MOST_OVERDUE) {
                return CompletableFuture.completedFuture(false);
            }
            CompletableFuture<Boolean> call = CompletableFuture.supplyAsync(
                    () -> {
                        try {
                            handler.handle(letter.get());
                            return true;
                        } catch (Exception | Error e) {
                            return failed(name, queue, e);
                        }
                    },
                    calls);
            await(new Overdue(name, queue, call));
            return call;
        } catch (RuntimeException e) {
            return CompletableFuture.completedFuture(!isStopped() && failed(name, queue, e));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void await(Overdue late) {
        try {
            late.call().get(CALL_LIMIT.toMillis(), MILLISECONDS);
        } catch (TimeoutException e) {
            overdue.add(late);
            late.call().whenComplete((result, failure) -> overdue.remove(late));
            warnings.log(
                    "overdue calls of the dead-letter handler '" + late.handler() + "'",
                    () -> describe(late) + ". Other alerts go on",
                    () -> "");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e.getCause());
        }
    }

    private boolean failed(String name, String queue, Throwable failure) {
        warnings.log(
                "failures of the dead-letter handler '" + name + "' on '" + queue + "'",
                () -> "The dead-letter handler '%s' failed on a message from '%s', and gets it again later: %s"
                        .formatted(name, queue, StackTraces.headline(failure)),
                () -> StackTraces.render(failure));
        return false;
    }

    private static String describe(Overdue late) {
        return "The dead-letter handler '%s' has not returned for over %s from a call about a message from '%s'"
                .formatted(late.handler(), Durations.name(CALL_LIMIT), late.queue());
    }
}
