package dev.secondwind.operations.queues;

import dev.secondwind.broker.Broker;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.ConsumerEntry;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.SharedByQueues;
import dev.secondwind.topology.Route;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** The queues that the application consumes, declares or was given. No other queue can be reached. */
public final class TargetQueues implements ConsumerObserver {

    private record Key(Broker broker, String queue) {}

    private record Consumed(Route route, boolean keyed) {}

    private static final int MAX_RELEASED = 1_000;

    private final ConsumerCatalog catalog;
    private final OperationSettings settings;
    private final Function<@Nullable String, Broker> brokers;
    private final Map<Key, Consumed> consumed = new ConcurrentHashMap<>();
    private final SharedByQueues<Key> consumers = new SharedByQueues<>();

    /** Those of {@link #consumed} whose listeners have stopped, oldest first. Their dead letters are still there. */
    private final Set<Key> released = new LinkedHashSet<>();

    /** @param brokers by the name of a connection factory's bean, or null for the primary one */
    public TargetQueues(
            ConsumerCatalog catalog, OperationSettings settings, Function<@Nullable String, Broker> brokers) {
        this.catalog = catalog;
        this.settings = settings;
        this.brokers = brokers;
    }

    @Override
    public synchronized void covered(CoveredQueue queue) {
        Key key = consumers.add(queue, queue.name(), () -> new Key(queue.broker(), queue.name()));
        consumed.put(key, new Consumed(queue.route(), queue.settings().keyOrder() != null));
        released.remove(key);
        if (mayDeclare()) {
            JobAuditLog.keepAlive(queue.broker());
        }
    }

    @Override
    public synchronized void released(CoveredQueue queue) {
        consumers.remove(queue, queue.name()).ifPresent(released::add);
        if (released.size() > MAX_RELEASED) {
            forget(released.iterator().next());
        }
    }

    synchronized boolean isReleased(TargetQueue target) {
        return released.contains(new Key(target.broker(), target.queue()));
    }

    boolean isPausedByBreaker(TargetQueue target) {
        return consumers.users(target.broker(), target.queue()).stream()
                .anyMatch(queue -> queue.pauseState().isPausedByBreaker());
    }

    synchronized void forget(TargetQueue target) {
        forget(new Key(target.broker(), target.queue()));
    }

    private void forget(Key key) {
        if (released.remove(key)) {
            consumed.remove(key);
        }
    }

    public boolean mayDeclare() {
        return catalog.declares();
    }

    public TargetQueue get(String name) {
        List<TargetQueue> all = all();
        return all.stream()
                .filter(target -> target.name().equals(name))
                .findFirst()
                .orElseThrow(() -> unknown(name, all));
    }

    public TargetQueue of(CoveredQueue queue) {
        return all().stream()
                .filter(target ->
                        target.queue().equals(queue.name()) && target.broker().equals(queue.broker()))
                .findFirst()
                .orElseGet(() -> get(queue.name()));
    }

    public List<TargetQueue> all() {
        Map<Key, Consumed> routes = new HashMap<>(consumed);
        Set<String> listenedTo = routes.keySet().stream().map(Key::queue).collect(Collectors.toSet());
        for (ConsumerEntry entry : catalog.entries()) {
            if (!listenedTo.contains(entry.queue())) {
                routes.put(
                        new Key(brokers.apply(entry.connectionFactory()), entry.queue()),
                        new Consumed(
                                entry.settings()
                                        .route(entry.queue(), entry.settings().policy(false)),
                                entry.settings().keyOrder() != null));
            }
        }
        Map<Key, String> deadLetters = new HashMap<>();
        routes.forEach(
                (key, one) -> deadLetters.put(key, one.route().deadLetters().queue()));
        settings.queues().forEach((queue, dlq) -> deadLetters.putIfAbsent(new Key(brokers.apply(null), queue), dlq));
        // Two connection factories can lead to one queue, which then has one name.
        Map<String, TargetQueue> byName = new TreeMap<>();
        deadLetters.forEach((key, dlq) -> {
            TargetQueue target = target(key, dlq, routes.get(key), deadLetters);
            byName.putIfAbsent(target.name(), target);
        });
        return List.copyOf(byName.values());
    }

    private static NoSuchElementException unknown(String name, List<TargetQueue> all) {
        List<String> meant = all.stream()
                .filter(target -> target.queue().equals(name))
                .map(TargetQueue::name)
                .toList();
        return new NoSuchElementException(
                meant.isEmpty()
                        ? "'%s' is not a queue of this application. Name the consumer's queue, not its dead-letter queue, or list it in secondwind.dead-letters.queues"
                                .formatted(SafeText.line(name, 255))
                        : "'%s' is on several virtual hosts. Name one of %s".formatted(name, meant));
    }

    private static TargetQueue target(Key key, String dlq, @Nullable Consumed own, Map<Key, String> all) {
        List<String> siblings = new ArrayList<>();
        String name = key.queue();
        for (Map.Entry<Key, String> entry : all.entrySet()) {
            Key other = entry.getKey();
            boolean sameBroker = other.broker().equals(key.broker());
            if (sameBroker && !other.equals(key) && entry.getValue().equals(dlq)) {
                siblings.add(other.queue());
            } else if (!sameBroker && other.queue().equals(key.queue())) {
                name = nameAmong(key, other.broker().factory(), name);
            }
        }
        return new TargetQueue(
                name,
                key.queue(),
                key.broker(),
                dlq,
                own == null ? null : own.route(),
                siblings,
                own != null && own.keyed());
    }

    /** The same queue name on two virtual hosts, or on two brokers, needs a suffix that tells them apart. */
    private static String nameAmong(Key key, ConnectionFactory other, String soFar) {
        ConnectionFactory factory = key.broker().factory();
        String name = key.queue() + "@" + factory.getVirtualHost();
        if (factory.getVirtualHost().equals(other.getVirtualHost())) {
            boolean sameNode =
                    Objects.equals(factory.getHost(), other.getHost()) && factory.getPort() == other.getPort();
            name = sameNode ? soFar : name + "@" + factory.getHost() + ":" + factory.getPort();
        }
        return name.length() > soFar.length() ? name : soFar;
    }
}
