package dev.secondwind.topology;

import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.log.StormLog;
import dev.secondwind.topology.Declaration.OfQueue;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** What must exist behind one connection factory, declared now and again whenever some of it may be gone. */
public final class Topology {

    private static final Log log = LogFactory.getLog(Topology.class);

    private final ConnectionFactory factory;
    private final boolean declare;
    private final Declarer declarer;
    private final StormLog failures = new StormLog(log::warn);
    private final CopyOnWriteArrayList<List<Declaration>> plans = new CopyOnWriteArrayList<>();

    /** Keeps a connection that we open ourselves from starting a second round. */
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<Boolean> connecting = ThreadLocal.withInitial(() -> false);

    private interface Work<T> {
        T in(Session session) throws IOException;
    }

    /** @param declare false on a locked-down broker: nothing is declared, and what is missing is only named */
    public Topology(ConnectionFactory factory, AppDeclarations app, boolean declare) {
        this.factory = factory;
        this.declare = declare;
        this.declarer = new Declarer(app);
    }

    /** Remembers the plan for every later repair, without touching the broker. */
    public void require(List<Declaration> plan) {
        plans.addIfAbsent(plan);
    }

    /**
     * Remembers the plan and declares it now.
     *
     * @throws TopologyException if the broker's queues or permissions rule it out
     * @throws IOException if the broker cannot be reached
     */
    public void declare(List<Declaration> plan) throws IOException {
        require(plan);
        connected(session -> apply(session, plan));
    }

    /** How the queue was declared, or null if it does not exist or the broker will not tell. */
    public @Nullable Queue describe(String queue, Map<String, Object> guess) throws IOException {
        if (!declare) {
            return null;
        }
        return connected(session -> session.lacks(channel -> channel.queueDeclarePassive(queue))
                        ? Optional.<Queue>empty()
                        : Optional.ofNullable(QueueProbe.describe(session, queue, guess)))
                .orElse(null);
    }

    /** When we last created the queue, on the clock of {@link System#nanoTime}; null if we never did. */
    public @Nullable Long createdAt(String queue) {
        return declarer.createdAt(queue);
    }

    /** How much longer a confirm from this queue cannot be relied on, as we have only just created it. */
    public Duration untilDurable(String queue) {
        return declarer.untilDurable(queue);
    }

    /** Declares again each plan that has this queue. Never throws. */
    public void repair(String queue) {
        repair(plans.stream()
                .filter(plan -> plan.stream()
                        .anyMatch(part -> part instanceof OfQueue declared
                                && declared.name().equals(queue)))
                .toList());
    }

    /** Declares everything again. Never throws. */
    public void repairAll() {
        repair(plans);
    }

    /** Declares everything before whoever opened the connection goes on to use it. Never throws. */
    public void onConnect(Connection connection) {
        if (declare && !connecting.get()) {
            try (Session session = new Session(connection.getDelegate())) {
                repair(session, plans);
            } catch (IOException | RuntimeException e) {
                log.debug("Could not declare on a new connection", e);
            }
        }
    }

    private void repair(List<List<Declaration>> chosen) {
        if (declare && !chosen.isEmpty()) {
            try {
                connected(session -> repair(session, chosen));
            } catch (IOException e) {
                // The next connection declares everything.
                log.debug("Could not declare", e);
            }
        }
    }

    private boolean repair(Session session, List<List<Declaration>> chosen) throws IOException {
        for (List<Declaration> plan : chosen) {
            try {
                apply(session, plan);
            } catch (TopologyException e) {
                String problem = String.valueOf(e.getMessage());
                failures.log("times: " + problem, () -> problem, () -> "");
            }
        }
        return true;
    }

    private boolean apply(Session session, List<Declaration> plan) throws IOException {
        for (Declaration declaration : plan) {
            if (declare) {
                declarer.declare(session, declaration);
            } else if (declaration instanceof OfQueue queue
                    && session.lacks(channel -> channel.queueDeclarePassive(queue.name()))) {
                log.warn(
                        "The queue '%s' does not exist, and secondwind.declare is false. Have it declared with the arguments %s"
                                .formatted(queue.name(), new TreeMap<>(queue.arguments())));
            }
        }
        return true;
    }

    private <T> T connected(Work<T> work) throws IOException {
        connecting.set(true);
        try (Connection connection = factory.createConnection();
                Session session = new Session(real(connection))) {
            return work.in(session);
        } catch (AmqpException | ShutdownSignalException e) {
            throw new IOException(e.getMessage(), e);
        } finally {
            connecting.remove();
        }
    }

    /** Tells the ready messages of each queue that exists. */
    public void count(Collection<String> queues, BiConsumer<String, Integer> sink) throws IOException {
        connected(session -> {
            for (String queue : queues) {
                session.attempt(channel ->
                        sink.accept(queue, channel.queueDeclarePassive(queue).getMessageCount()));
            }
            return true;
        });
    }

    private static com.rabbitmq.client.Connection real(@Nullable Connection connection) throws IOException {
        if (connection == null || connection.getDelegate() == null) {
            throw new IOException("the connection factory is a mock; set secondwind.enabled=false in such tests");
        }
        return connection.getDelegate();
    }
}
