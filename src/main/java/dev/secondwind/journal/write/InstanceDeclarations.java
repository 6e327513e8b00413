package dev.secondwind.journal.write;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.ConsumerEntry;
import dev.secondwind.config.QueueSettings;
import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.DeclaredQueue.ConsumerMode;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.policy.CallSettings;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.RetryRules;
import dev.secondwind.publish.Destination;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.AppDeclarations;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.Subscription;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Binding;
import org.springframework.amqp.core.Exchange;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Gathers what this instance declares and subscribes to. */
public final class InstanceDeclarations {

    private final ConsumerCatalog catalog;
    private final AppDeclarations app;
    private final GroupQueue.Finder others;
    private final Predicate<ConnectionFactory> onJournalHost;
    private final Set<CoveredQueue> covered = new CopyOnWriteArraySet<>();
    private final Set<String> usingHopQueues = ConcurrentHashMap.newKeySet();

    public InstanceDeclarations(
            ConsumerCatalog catalog,
            AppDeclarations app,
            GroupQueue.Finder others,
            Predicate<ConnectionFactory> onJournalHost) {
        this.onJournalHost = onJournalHost;
        this.catalog = catalog;
        this.app = app;
        this.others = others;
    }

    void listensTo(CoveredQueue queue) {
        covered.add(queue);
    }

    /** Returns whether that is news. */
    boolean released(CoveredQueue queue) {
        boolean known = covered.remove(queue);
        if (covered.stream().noneMatch(other -> other.name().equals(queue.name()))) {
            usingHopQueues.remove(queue.name());
        }
        return known;
    }

    /** Returns whether that is news. Hop queues are named only once in use, as the broker logs each look at a missing one. */
    boolean usesHopQueues(String queue) {
        return usingHopQueues.add(queue);
    }

    public List<DeclaredQueue> declaredQueues() {
        Map<String, CoveredQueue> listenedTo = new HashMap<>();
        covered.forEach(queue -> listenedTo.put(queue.name(), queue));
        Map<String, Set<DeclaredBinding>> bindings = new TreeMap<>();
        Map<String, GroupQueue> named = new HashMap<>();
        Map<String, String> exchangeTypes = new HashMap<>();
        List<GroupQueue> groups = new ArrayList<>();
        List<DeclaredQueue> counts = new ArrayList<>();
        for (GroupQueue found : others.find(onJournalHost)) {
            if (found.queue().isEmpty()) {
                counts.add(new DeclaredQueue(
                        "", "", found.topic(), found.partition(), List.of(), ConsumerMode.NONE, "", "", List.of()));
            } else {
                groups.add(found);
            }
        }
        for (ConsumerEntry entry : catalog.entries()) {
            Subscription group = entry.subscription();
            if (group != null && entry.connectionFactory() == null) {
                groups.add(new GroupQueue(
                        group.queue(), group.topic(), "topic", group.group(), -1, group.routingKeys(), false));
            }
        }
        for (GroupQueue group : groups) {
            named.merge(group.queue(), group, (one, other) -> one.polls() ? one : other);
            exchangeTypes.put(group.topic(), group.topicType());
            Set<DeclaredBinding> bound = bindings.computeIfAbsent(group.queue(), unused -> new HashSet<>());
            group.routingKeys().forEach(key -> bound.add(bound(group.topic(), key, exchangeTypes)));
        }
        for (Binding binding : app.bindings()) {
            String queue = binding.getDestination();
            if (binding.isDestinationQueue() && queue != null && isLasting(queue)) {
                bindings.computeIfAbsent(queue, unused -> new HashSet<>())
                        .add(bound(
                                String.valueOf(binding.getExchange()),
                                requireNonNullElse(binding.getRoutingKey(), ""),
                                exchangeTypes));
            }
        }
        listenedTo.keySet().forEach(queue -> bindings.putIfAbsent(queue, Set.of()));
        // Our own delay and dead-letter queues are no groups.
        listenedTo.values().stream()
                .flatMap(queue -> queue.route().destinations().stream().map(Destination::queue))
                .filter(queue -> !listenedTo.containsKey(queue))
                .forEach(bindings::remove);
        return Stream.concat(
                        counts.stream(),
                        bindings.entrySet().stream()
                                .map(queue -> describe(
                                        queue.getKey(),
                                        named.get(queue.getKey()),
                                        listenedTo.get(queue.getKey()),
                                        queue.getValue())))
                .toList();
    }

    private DeclaredQueue describe(
            String queue, @Nullable GroupQueue group, @Nullable CoveredQueue covered, Set<DeclaredBinding> unsorted) {
        List<DeclaredBinding> bindings = unsorted.stream()
                .sorted(Comparator.comparing(DeclaredBinding::label))
                .toList();

        QueueSettings settings = covered != null ? covered.settings() : catalog.settings(queue);
        Route route = covered != null
                ? covered.route()
                : catalog.subscription(queue) != null ? settings.route(queue, settings.policy(false)) : null;
        return new DeclaredQueue(
                queue,
                group != null ? group.group() : settings.group().isEmpty() ? queue : settings.group(),
                group != null
                        ? group.topic()
                        : bindings.isEmpty() ? "" : bindings.get(0).exchange(),
                group != null ? group.partition() : -1,
                bindings,
                group != null && group.polls()
                        ? ConsumerMode.POLLS
                        : covered != null ? ConsumerMode.LISTENS : ConsumerMode.NONE,
                covered == null ? "" : policy(covered),
                route == null ? "" : route.deadLetters().queue(),
                route == null ? List.of() : delayQueues(route));
    }

    private List<String> delayQueues(Route route) {
        return Stream.concat(
                        route.destinations().stream(),
                        usingHopQueues.contains(route.queue()) ? route.hops().stream() : Stream.empty())
                .filter(way -> !way.equals(route.deadLetters()) && !way.equals(route.alerts()))
                .map(Destination::queue)
                .distinct()
                .toList();
    }

    /** Instances are compared by this text. */
    private static String policy(CoveredQueue queue) {
        RetryRules policy = queue.policy();
        CallSettings calls = queue.settings().calls();
        List<String> parts =
                new ArrayList<>(List.of("delays " + policy.schedule() + (policy.ordered() ? " in place" : "")));
        policy.rules().stream()
                .map(rule ->
                        rule.exception().getSimpleName() + ": " + requireNonNullElse(rule.schedule(), "dead-letter"))
                .sorted()
                .forEach(parts::add);
        if (calls.attempts() > 1) {
            parts.add(calls.attempts() + " calls a delivery");
        }
        if (calls.timeout() != null) {
            parts.add("timeout " + Durations.name(calls.timeout()));
        }
        if (policy.maxAge() != null) {
            parts.add("max-age " + Durations.name(policy.maxAge()));
        }
        parts.add("then " + queue.route().deadLetters().queue());
        return String.join("; ", parts);
    }

    private DeclaredBinding bound(String exchange, String key, Map<String, String> types) {
        Exchange declared = app.exchange(exchange);
        return new DeclaredBinding(
                exchange, declared != null ? declared.getType() : types.getOrDefault(exchange, ""), key);
    }

    private boolean isLasting(String name) {
        Queue queue = app.queue(name);
        return !name.isEmpty()
                && (queue == null || (queue.isDurable() && !queue.isExclusive() && !queue.isAutoDelete()));
    }
}
