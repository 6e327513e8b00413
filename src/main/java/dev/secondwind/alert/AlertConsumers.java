package dev.secondwind.alert;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.concurrent.BackgroundTask;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.SharedByQueues;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Consumes the error queue of each queue that this application listens to, and calls the handlers. */
public final class AlertConsumers extends BackgroundTask implements ConsumerObserver {

    /** From a sign of trouble, and while a queue is not consumed. */
    private static final Duration SHORT_WAIT = Duration.ofMillis(500);

    /** Finds the consumers that have been silent for too long. */
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(10);

    private static final Duration COPY_LIMIT = Duration.ofSeconds(2);
    private static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    private final Supplier<Map<String, DeadLetterHandler>> handlers;
    private final Evictions evictions;
    private final SharedByQueues<AlertQueues> queues = new SharedByQueues<>();
    private final Set<AlertQueues> released = ConcurrentHashMap.newKeySet();

    /** One instance, so that each broker has it once. */
    private final Runnable onChange = this::lookSoon;

    private volatile @Nullable HandlerInvoker running;

    /** @param handlers by bean name, in the order of their calls */
    public AlertConsumers(Supplier<Map<String, DeadLetterHandler>> handlers, Evictions evictions) {
        super("secondwind-alerts-connect", Duration.ZERO);
        this.handlers = handlers;
        this.evictions = evictions;
        evictions.listen(eviction -> {
            if (queues.find(eviction.broker(), eviction.queue())
                    .filter(AlertQueues::sawEviction)
                    .isPresent()) {
                roundWithin(Duration.ZERO);
            }
        });
    }

    /** For each handler with a call that does not return, by bean name, a sentence that says so. */
    public Map<String, String> troubles() {
        HandlerInvoker now = running;
        return now == null ? Map.of() : now.troubles();
    }

    @Override
    public void covered(CoveredQueue queue) {
        queue.broker().topology().onQueueCreated(onChange);
        queues.add(queue, queue.name(), () -> new AlertQueues(queue.broker(), queue.route(), evictions, onChange));
        roundWithin(Duration.ZERO);
    }

    @Override
    public synchronized void released(CoveredQueue queue) {
        queues.remove(queue, queue.name()).ifPresent(released::add);
        lookSoon();
    }

    @Override
    public void start() {
        running = new HandlerInvoker(handlers.get());
        super.start();
    }

    @Override
    public void stop() {
        super.stop();
        HandlerInvoker stopping = running;
        running = null;
        if (stopping != null) {
            List<AlertQueues> all = all();
            all.forEach(AlertQueues::pause);
            stopping.stop(STOP_LIMIT);
            long deadline = System.nanoTime() + COPY_LIMIT.toNanos();
            all.forEach(queue -> queue.awaitCopies(Duration.ofNanos(deadline - System.nanoTime())));
            all.forEach(AlertQueues::close);
        }
    }

    @Override
    protected void round() {
        released.removeIf(AlertQueues::closeIfFinished);
        boolean settled = released.isEmpty();
        HandlerInvoker now = running;
        if (now != null) {
            for (AlertQueues queue : queues.values()) {
                settled &= queue.connect(now);
                roundWithin(CHECK_INTERVAL);
            }
        }
        if (!settled) {
            lookSoon();
        }
    }

    private void lookSoon() {
        roundWithin(SHORT_WAIT);
    }

    private synchronized List<AlertQueues> all() {
        return Stream.concat(queues.values().stream(), released.stream()).toList();
    }
}
