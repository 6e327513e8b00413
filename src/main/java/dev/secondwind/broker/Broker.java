package dev.secondwind.broker;

import static java.util.Objects.requireNonNull;

import dev.secondwind.concurrent.Threads;
import dev.secondwind.publish.DedicatedConnection;
import dev.secondwind.publish.Publisher;
import dev.secondwind.topology.Topology;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionListener;

/** One virtual host, as reached through one of the application's connection factories. */
public final class Broker {

    /** Finds what was deleted while nothing used it, such as the queue of a group that is offline. */
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(10);

    private static final Duration DRAIN_LIMIT = Duration.ofSeconds(5);

    private final ConnectionFactory factory;
    private final Topology topology;
    private final ConnectionListener onConnect;
    private final Executor callbacks = Threads.onDemand("secondwind-callback");

    /** The factory that has our listener. Behind a refresh-scoped proxy it is replaced, and its listeners with it. */
    private final AtomicReference<@Nullable ConnectionFactory> listenedTo = new AtomicReference<>();

    private final Set<com.rabbitmq.client.Connection> open = ConcurrentHashMap.newKeySet();
    private final Set<Runnable> beforeClose = ConcurrentHashMap.newKeySet();
    private final Set<ToIntFunction<String>> holders = ConcurrentHashMap.newKeySet();

    /** After a stop it stays, and drops what a late failure or timer gives it. */
    private volatile Running running;

    private volatile boolean stopped;
    private boolean destroyed;

    private record Running(
            Publisher publisher,
            ScheduledExecutorService acks,
            ScheduledExecutorService scheduler,
            ScheduledExecutorService topologyChecks) {}

    Broker(ConnectionFactory factory, Topology topology) {
        this.factory = factory;
        this.topology = topology;
        this.running = newRunning();
        this.onConnect = connection -> {
            com.rabbitmq.client.Connection opened = connection == null ? null : connection.getDelegate();
            if (opened != null && open.add(opened)) {
                opened.addShutdownListener(signal -> open.remove(opened));
            }
            if (!stopped && connection != null) {
                topology.onConnect(connection);
            }
        };
        listen();
    }

    public ConnectionFactory factory() {
        return factory;
    }

    /** Whether the factory has an open connection, so that using it will not wait for a new one. */
    public boolean isConnected() {
        return !open.isEmpty();
    }

    public Topology topology() {
        return topology;
    }

    public Publisher publisher() {
        return running.publisher();
    }

    /** The thread that sends delayed acks. Its tasks may block on nothing but this broker's consuming connection. */
    public ScheduledExecutorService acks() {
        return running.acks();
    }

    /** The thread for timeouts, pauses and probes. Its tasks may wait for a reply from the broker. */
    public ScheduledExecutorService scheduler() {
        return running.scheduler();
    }

    /** Where a timer has the application's code run, which may take any time. */
    public Executor callbacks() {
        return callbacks;
    }

    /** For each queue that messages are stuck in front of, why. */
    public Map<String, String> troubles() {
        return stopped ? Map.of() : running.publisher().troubles();
    }

    /** Runs the task at shutdown, after the last confirm and before the connection closes; returns how to call that off. */
    public Runnable beforeClose(Runnable task) {
        beforeClose.add(task);
        return () -> beforeClose.remove(task);
    }

    /** How many of the queue's deliveries wait for their copies. */
    public int held(String queue) {
        return holders.stream().mapToInt(holder -> holder.applyAsInt(queue)).sum();
    }

    /** Adds one channel's share to {@link #held}; returns how to call that off. */
    public Runnable countHeld(ToIntFunction<String> holder) {
        holders.add(holder);
        return () -> holders.remove(holder);
    }

    /** Undoes a stop, as a context can be paused and restarted. */
    synchronized void start() {
        if (stopped && !destroyed) {
            running = newRunning();
            stopped = false;
        }
    }

    /** Makes sure that we hear of the factory's connections. */
    void listen() {
        ConnectionFactory current = DedicatedConnection.unproxied(factory);
        if (!current.equals(listenedTo.getAndSet(current))) {
            current.addConnectionListener(onConnect);
        }
    }

    void stop() {
        Running stopping = running;
        if (!stopped) {
            stopping.topologyChecks().shutdownNow();
            stopping.publisher().awaitDrained(DRAIN_LIMIT);
            beforeClose.forEach(Runnable::run);
            stopped = true;
            stopping.publisher().close();
            stopping.acks().shutdownNow();
            stopping.scheduler().shutdownNow();
        }
    }

    void destroy() {
        synchronized (this) {
            destroyed = true;
        }
        stop();
        requireNonNull(listenedTo.get()).removeConnectionListener(onConnect);
    }

    private Running newRunning() {
        Running started = new Running(
                new Publisher(factory, topology::repair),
                Threads.single("secondwind-acks"),
                Threads.single("secondwind-scheduler"),
                Threads.single("secondwind-topology"));
        Threads.every(started.topologyChecks(), CHECK_INTERVAL, topology::repairAll);
        return started;
    }
}
