package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.topology.Declaration.OfQueue;
import dev.secondwind.topology.Declaration.OnDemand;
import dev.secondwind.topology.PassiveDeclares.Presence;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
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
    private final RateLimitedLog failures = new RateLimitedLog(log::warn);
    private final AppDeclarations app;
    private final PassiveDeclares passiveDeclares = new PassiveDeclares();
    private final Set<String> autoDelete = ConcurrentHashMap.newKeySet();
    private final Set<String> keptAlive = ConcurrentHashMap.newKeySet();

    private final Plans plans = new Plans();
    private final Set<Runnable> creationListeners = ConcurrentHashMap.newKeySet();

    /** What {@link #declare} has made sure of since the last {@link #repairAll}. The plans of one queue overlap. */
    private final Set<Declaration> justDeclared = ConcurrentHashMap.newKeySet();

    /** Keeps a connection that we open ourselves from starting a second round. */
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<Boolean> connecting = ThreadLocal.withInitial(() -> false);

    interface Work<T> {
        T in(AdminChannels admin) throws IOException;
    }

    /** @param declare false on a locked-down broker: nothing is declared, and what is missing is only named */
    public Topology(ConnectionFactory factory, AppDeclarations app, boolean declare) {
        this.factory = factory;
        this.declare = declare;
        this.declarer = new Declarer(app, passiveDeclares, () -> creationListeners.forEach(Runnable::run));
        this.app = app;
    }

    /** Remembers the plan for every later repair, without touching the broker. */
    public void require(List<Declaration> plan) {
        plans.add(plan);
    }

    /** Undoes one {@link #require} or {@link #declare}. After the last, what is deleted stays deleted. */
    public void forget(List<Declaration> plan) {
        plan.forEach(justDeclared::remove);
        if (!plans.remove(plan)) {
            return;
        }
        Set<String> gone = Plans.queuesIn(plan.stream(), true);
        gone.removeAll(plans.queues(true));
        declarer.forget(gone);
        passiveDeclares.forget(gone);
        autoDelete.removeAll(gone);
    }

    /** Keeps a queue that is in no plan from expiring, until it is found missing. Does not block. */
    public void keepAlive(String queue) {
        keptAlive.add(queue);
    }

    /** The queues of the plans, and those given to {@link #keepAlive}. */
    public Set<String> queues() {
        Set<String> queues = plans.queues(false);
        queues.addAll(keptAlive);
        return queues;
    }

    /** The queue's counts; null if it does not exist, or if the broker will not tell, which is logged. */
    AMQP.Queue.@Nullable DeclareOk find(AdminChannels admin, String queue) throws IOException {
        // Taken out first, so that a queue which is created and added during the look stays.
        boolean kept = keptAlive.remove(queue);
        AtomicReference<AMQP.Queue.DeclareOk> found = new AtomicReference<>();
        try {
            kept &= passiveDeclares.look(
                            admin, "queue", queue, channel -> found.set(channel.queueDeclarePassive(queue)))
                    != Presence.MISSING;
            return found.get();
        } finally {
            if (kept) {
                keptAlive.add(queue);
            }
        }
    }

    boolean isKnownAsAutoDelete(String queue) {
        Queue bean = app.queue(queue);
        return autoDelete.contains(queue) || (bean != null && bean.isAutoDelete());
    }

    PassiveDeclares passiveDeclares() {
        return passiveDeclares;
    }

    /** False also where the broker will not tell, which is logged. */
    public boolean exists(String queue) throws IOException {
        return connected(admin -> passiveDeclares.lookForQueue(admin, queue) == Presence.PRESENT);
    }

    /**
     * Remembers the plan and declares it now.
     *
     * @throws TopologyException if the broker's queues or permissions rule it out
     * @throws IOException if the broker cannot be reached
     */
    public void declare(List<Declaration> plan) throws IOException {
        require(plan);
        connected(admin -> apply(admin, plan, null, justDeclared));
    }

    /** How the queue was declared, or null if it does not exist or the broker will not tell. */
    public @Nullable Queue describe(String queue, Map<String, Object> guess) throws IOException {
        if (!declare) {
            return null;
        }
        return connected(admin -> passiveDeclares.lookForQueue(admin, queue) == Presence.PRESENT
                        ? Optional.ofNullable(QueueProbe.describe(admin, queue, guess, passiveDeclares))
                        : Optional.<Queue>empty())
                .orElse(null);
    }

    /** The arguments that the queue really has, as far as we or the application's beans know; otherwise null. */
    public @Nullable Map<String, Object> arguments(OfQueue ours) throws IOException {
        Queue bean = app.queue(ours.name());
        Queue known = bean != null ? bean : describe(ours.name(), ours.arguments());
        if (known != null && known.isAutoDelete()) {
            autoDelete.add(ours.name());
        }
        return known == null ? null : known.getArguments();
    }

    /** When we last created the queue, on the clock of {@link System#nanoTime}; null if we never did. */
    public @Nullable Long createdAt(String queue) {
        return declarer.createdAt(queue);
    }

    /** How much longer a confirm from this queue cannot be relied on, as we have only just created it. */
    public Duration untilDurable(String queue) {
        return declarer.untilDurable(queue);
    }

    /** The listener must not block. Adding it again changes nothing. */
    public void onQueueCreated(Runnable listener) {
        creationListeners.add(listener);
    }

    /** Declares again each plan that has this queue. Never throws. */
    public void repair(String queue) {
        repair(plans.withQueue(queue), queue);
    }

    /** As {@link #repair}, for a consumer that starts. The first finds a plan that was declared a moment ago. */
    public void repairBeforeConsuming(String queue) {
        try {
            if (justDeclared.removeIf(
                            part -> part instanceof OfQueue ours && ours.name().equals(queue))
                    && exists(queue)) {
                return;
            }
        } catch (IOException e) {
            log.debug("Could not look for " + queue, e);
        }
        repair(queue);
    }

    /** Declares everything again. Never throws. */
    public void repairAll() {
        justDeclared.clear();
        repair(plans.all(), null);
    }

    /** Declares everything before whoever opened the connection goes on to use it. Never throws. */
    public void onConnect(Connection connection) {
        if (declare && !connecting.get()) {
            try (AdminChannels admin = new AdminChannels(connection.getDelegate())) {
                repair(admin, plans.all(), null);
            } catch (IOException | RuntimeException e) {
                log.debug("Could not declare on a new connection", e);
            }
        }
    }

    private void repair(List<List<Declaration>> chosen, @Nullable String demanded) {
        if (declare && !chosen.isEmpty()) {
            try {
                connected(admin -> repair(admin, chosen, demanded));
            } catch (IOException e) {
                // The next connection declares everything.
                log.debug("Could not declare", e);
            }
        }
    }

    private boolean repair(AdminChannels admin, List<List<Declaration>> chosen, @Nullable String demanded)
            throws IOException {
        // Whoever names a queue has reason to think that something is missing.
        Set<Declaration> done = demanded == null ? declarer.stillThere(admin, chosen) : new HashSet<>();
        for (List<Declaration> plan : chosen) {
            try {
                // A long round can outlast a plan, whose queues may have been deleted on purpose since.
                if (plans.contains(plan)) {
                    apply(admin, plan, demanded, done);
                }
            } catch (TopologyException e) {
                String problem = String.valueOf(e.getMessage());
                failures.log("times: " + problem, () -> problem, () -> "");
            }
        }
        return true;
    }

    /** @param done what needs no call to the broker; it gets what this plan makes sure of */
    private boolean apply(AdminChannels admin, List<Declaration> plan, @Nullable String demanded, Set<Declaration> done)
            throws IOException {
        BooleanSupplier wanted = () -> plans.contains(plan);
        for (Declaration part : plan) {
            if (!declare) {
                warnIfMissing(admin, part);
            } else if (part instanceof OnDemand later) {
                if (later.queue().name().equals(demanded)) {
                    declarer.declare(admin, later.queue(), wanted);
                    // A renewal may have found it missing a moment ago, and dropped it.
                    keepAlive(later.queue().name());
                }
            } else if (!done.contains(part) && declarer.declare(admin, part, wanted)) {
                done.add(part);
            }
        }
        return true;
    }

    private void warnIfMissing(AdminChannels admin, Declaration part) throws IOException {
        if (part instanceof OfQueue queue && passiveDeclares.lookForQueue(admin, queue.name()) == Presence.MISSING) {
            log.warn(
                    "The queue '%s' does not exist, and secondwind.declare is false. Have it declared with the arguments %s"
                            .formatted(queue.name(), new TreeMap<>(queue.arguments())));
        }
    }

    <T> T connected(Work<T> work) throws IOException {
        connecting.set(true);
        try (Connection connection = factory.createConnection();
                AdminChannels admin = new AdminChannels(real(connection))) {
            return work.in(admin);
        } catch (AmqpException | ShutdownSignalException e) {
            throw new IOException(e.getMessage(), e);
        } finally {
            connecting.remove();
        }
    }

    /** Tells the ready messages of each queue that exists. */
    public void count(Collection<String> queues, BiConsumer<String, Integer> sink) throws IOException {
        connected(admin -> {
            for (String queue : queues) {
                admin.attempt(channel ->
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
