package dev.secondwind.broker;

import dev.secondwind.publish.Publisher;
import dev.secondwind.publish.Threads;
import dev.secondwind.topology.Topology;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.ToIntFunction;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionListener;

/** One virtual host, as reached through one of the application's connection factories. */
public final class Broker {

    /** Finds what was deleted while nothing used it, such as the queue of a group that is offline. */
    private static final Duration PATROL_INTERVAL = Duration.ofSeconds(10);

    private static final Duration DRAIN_LIMIT = Duration.ofSeconds(5);

    private final ConnectionFactory factory;
    private final Topology topology;
    private final ConnectionListener onConnect;
    private final Set<Runnable> beforeClose = ConcurrentHashMap.newKeySet();
    private final Set<ToIntFunction<String>> holders = ConcurrentHashMap.newKeySet();

    /** After a stop it stays, and drops what a late failure or timer gives it. */
    private volatile Running running;

    private volatile boolean stopped;
    private boolean destroyed;

    private record Running(
            Publisher publisher,
            ScheduledExecutorService acks,
            ScheduledExecutorService chores,
            ScheduledExecutorService patrol) {}

    Broker(ConnectionFactory factory, Topology topology) {
        this.factory = factory;
        this.topology = topology;
        this.running = launch();
        this.onConnect = connection -> {
            if (!stopped && connection != null) {
                topology.onConnect(connection);
            }
        };
        factory.addConnectionListener(onConnect);
    }

    public ConnectionFactory factory() {
        return factory;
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
    public ScheduledExecutorService chores() {
        return running.chores();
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
            running = launch();
            stopped = false;
        }
    }

    void stop() {
        Running stopping = running;
        if (!stopped) {
            stopping.patrol().shutdownNow();
            Threads.waitWhile(stopping.publisher()::isFlowing, DRAIN_LIMIT);
            beforeClose.forEach(Runnable::run);
            stopped = true;
            stopping.publisher().close();
            stopping.acks().shutdownNow();
            stopping.chores().shutdownNow();
        }
    }

    void destroy() {
        synchronized (this) {
            destroyed = true;
        }
        stop();
        factory.removeConnectionListener(onConnect);
    }

    private Running launch() {
        Running started = new Running(
                new Publisher(factory, topology::repair),
                Threads.single("secondwind-acks"),
                Threads.single("secondwind-chores"),
                Threads.single("secondwind-patrol"));
        Threads.every(started.patrol(), PATROL_INTERVAL, topology::repairAll);
        return started;
    }
}
