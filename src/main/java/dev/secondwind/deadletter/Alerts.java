package dev.secondwind.deadletter;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.broker.Broker;
import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.control.Periodic;
import dev.secondwind.publish.Threads;
import dev.secondwind.topology.Route;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Consumes the error queue of each queue that this application listens to, and calls the handlers. */
public final class Alerts extends Periodic implements ConsumerObserver {

    private static final Duration RECONNECT_INTERVAL = Duration.ofSeconds(1);
    private static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    private final Supplier<Map<String, DeadLetterHandler>> handlers;
    private final Map<List<Object>, ErrorQueue> queues = new ConcurrentHashMap<>();
    private volatile @Nullable Running running;

    private record Running(Map<String, DeadLetterHandler> handlers, ScheduledExecutorService calls) {}

    /** @param handlers by bean name, in the order of their calls */
    public Alerts(Supplier<Map<String, DeadLetterHandler>> handlers) {
        super("secondwind-alerts-connect", RECONNECT_INTERVAL);
        this.handlers = handlers;
    }

    @Override
    public void covered(CoveredQueue queue) {
        Broker broker = queue.broker();
        Route route = queue.route();
        queues.computeIfAbsent(
                List.of(broker, route.alerts()), key -> new ErrorQueue(broker, route.queue(), route.alerts()));
        soon(this::round);
    }

    @Override
    public void start() {
        running = new Running(handlers.get(), Threads.single("secondwind-alerts"));
        super.start();
        soon(this::round);
    }

    @Override
    public void stop() {
        super.stop();
        Running stopping = running;
        running = null;
        if (stopping != null) {
            queues.values().forEach(ErrorQueue::pause);
            stopping.calls().shutdown();
            Threads.waitWhile(() -> !stopping.calls().isTerminated(), STOP_LIMIT);
            stopping.calls().shutdownNow();
            for (DeadLetterHandler handler : stopping.handlers().values()) {
                if (handler instanceof DeferringHandler deferring) {
                    deferring.finish(STOP_LIMIT);
                }
            }
            queues.values().forEach(ErrorQueue::close);
        }
    }

    @Override
    protected void round() {
        Running now = running;
        if (now != null) {
            queues.values().forEach(queue -> queue.connect(now.handlers(), now.calls()));
        }
    }
}
