package dev.secondwind.journal;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.Catalog;
import dev.secondwind.config.Entry;
import dev.secondwind.config.Settings;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.journal.Declared.Bound;
import dev.secondwind.journal.Declared.Reading;
import dev.secondwind.policy.Calls;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.Policy;
import dev.secondwind.publish.Destination;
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
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Binding;
import org.springframework.amqp.core.Exchange;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Gathers what this instance declares and subscribes to. */
final class Declarations {

    private final Catalog catalog;
    private final AppDeclarations app;
    private final GroupQueue.Finder others;
    private final Predicate<ConnectionFactory> home;
    private final Map<String, CoveredQueue> listenedTo = new ConcurrentHashMap<>();
    private final Set<String> hopping = ConcurrentHashMap.newKeySet();

    Declarations(Catalog catalog, AppDeclarations app, GroupQueue.Finder others, Predicate<ConnectionFactory> home) {
        this.home = home;
        this.catalog = catalog;
        this.app = app;
        this.others = others;
    }

    void listensTo(CoveredQueue queue) {
        listenedTo.put(queue.name(), queue);
    }

    /** Returns whether that is news. Hop queues are named only once in use, as the broker logs each look at a missing one. */
    boolean hops(String queue) {
        return hopping.add(queue);
    }

    List<Declared> roster() {
        Map<String, Set<Bound>> bindings = new TreeMap<>();
        Map<String, GroupQueue> named = new HashMap<>();
        Map<String, String> exchangeTypes = new HashMap<>();
        List<GroupQueue> groups = new ArrayList<>();
        List<Declared> counts = new ArrayList<>();
        for (GroupQueue found : others.find(home)) {
            if (found.queue().isEmpty()) {
                counts.add(new Declared(
                        "", "", found.topic(), found.partition(), List.of(), Reading.NONE, "", "", List.of()));
            } else {
                groups.add(found);
            }
        }
        for (Entry entry : catalog.entries()) {
            Subscription group = entry.subscription();
            if (group != null && entry.connectionFactory() == null) {
                groups.add(new GroupQueue(
                        group.queue(), group.topic(), "topic", group.group(), -1, group.routingKeys(), false));
            }
        }
        for (GroupQueue group : groups) {
            named.merge(group.queue(), group, (one, other) -> one.polls() ? one : other);
            exchangeTypes.put(group.topic(), group.topicType());
            Set<Bound> bound = bindings.computeIfAbsent(group.queue(), unused -> new HashSet<>());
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
                                .map(queue -> describe(queue.getKey(), named.get(queue.getKey()), queue.getValue())))
                .toList();
    }

    private Declared describe(String queue, @Nullable GroupQueue group, Set<Bound> unsorted) {
        List<Bound> bindings =
                unsorted.stream().sorted(Comparator.comparing(Bound::label)).toList();
        CoveredQueue covered = listenedTo.get(queue);
        Settings settings = covered != null ? covered.settings() : catalog.settings(queue);
        Route route = covered != null
                ? covered.route()
                : catalog.subscription(queue) != null ? settings.route(queue, settings.policy(false)) : null;
        return new Declared(
                queue,
                group != null ? group.group() : settings.group().isEmpty() ? queue : settings.group(),
                group != null
                        ? group.topic()
                        : bindings.isEmpty() ? "" : bindings.get(0).exchange(),
                group != null ? group.partition() : -1,
                bindings,
                group != null && group.polls() ? Reading.POLLS : covered != null ? Reading.LISTENS : Reading.NONE,
                covered == null ? "" : policy(covered),
                route == null ? "" : route.deadLetters().queue(),
                route == null ? List.of() : delayQueues(route));
    }

    private List<String> delayQueues(Route route) {
        return Stream.concat(
                        route.destinations().stream(),
                        hopping.contains(route.queue()) ? route.hops().stream() : Stream.empty())
                .filter(way -> !way.equals(route.deadLetters()) && !way.equals(route.alerts()))
                .map(Destination::queue)
                .distinct()
                .toList();
    }

    /** Instances are compared by this text. */
    private static String policy(CoveredQueue queue) {
        Policy policy = queue.policy();
        Calls calls = queue.settings().calls();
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

    private Bound bound(String exchange, String key, Map<String, String> types) {
        Exchange declared = app.exchange(exchange);
        return new Bound(exchange, declared != null ? declared.getType() : types.getOrDefault(exchange, ""), key);
    }

    private boolean isLasting(String name) {
        Queue queue = app.queue(name);
        return !name.isEmpty()
                && (queue == null || (queue.isDurable() && !queue.isExclusive() && !queue.isAutoDelete()));
    }
}
