package dev.secondwind.operations;

import dev.secondwind.broker.Broker;
import dev.secondwind.config.Catalog;
import dev.secondwind.config.Entry;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.envelope.Text;
import dev.secondwind.topology.Route;
import java.util.ArrayList;
import java.util.HashMap;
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
public final class Targets implements ConsumerObserver {

    private record Key(Broker broker, String queue) {}

    private final Catalog catalog;
    private final OperationSettings settings;
    private final Function<@Nullable String, Broker> brokers;
    private final Map<Key, Route> consumed = new ConcurrentHashMap<>();

    /** @param brokers by the name of a connection factory's bean, or null for the primary one */
    public Targets(Catalog catalog, OperationSettings settings, Function<@Nullable String, Broker> brokers) {
        this.catalog = catalog;
        this.settings = settings;
        this.brokers = brokers;
    }

    @Override
    public void covered(CoveredQueue queue) {
        consumed.put(new Key(queue.broker(), queue.name()), queue.route());
    }

    Target get(String name) {
        List<Target> all = all();
        return all.stream()
                .filter(target -> target.name().equals(name))
                .findFirst()
                .orElseThrow(() -> unknown(name, all));
    }

    List<Target> all() {
        Map<Key, Route> routes = new HashMap<>(consumed);
        Set<String> listenedTo = routes.keySet().stream().map(Key::queue).collect(Collectors.toSet());
        for (Entry entry : catalog.entries()) {
            if (!listenedTo.contains(entry.queue())) {
                routes.put(
                        new Key(brokers.apply(entry.connectionFactory()), entry.queue()),
                        entry.settings().route(entry.queue(), entry.settings().policy(false)));
            }
        }
        Map<Key, String> deadLetters = new HashMap<>();
        routes.forEach((key, route) -> deadLetters.put(key, route.deadLetters().queue()));
        settings.queues().forEach((queue, dlq) -> deadLetters.putIfAbsent(new Key(brokers.apply(null), queue), dlq));
        // Two connection factories can lead to one queue, which then has one name.
        Map<String, Target> byName = new TreeMap<>();
        deadLetters.forEach((key, dlq) -> {
            Target target = target(key, dlq, routes.get(key), deadLetters);
            byName.putIfAbsent(target.name(), target);
        });
        return List.copyOf(byName.values());
    }

    private static NoSuchElementException unknown(String name, List<Target> all) {
        List<String> meant = all.stream()
                .filter(target -> target.queue().equals(name))
                .map(Target::name)
                .toList();
        return new NoSuchElementException(
                meant.isEmpty()
                        ? "'%s' is not a queue of this application. Name the consumer's queue, not its dead-letter queue, or list it in secondwind.dead-letters.queues"
                                .formatted(Text.line(name, 255))
                        : "'%s' is on several virtual hosts. Name one of %s".formatted(name, meant));
    }

    private static Target target(Key key, String dlq, @Nullable Route route, Map<Key, String> all) {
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
        return new Target(name, key.queue(), key.broker(), dlq, route, siblings);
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
