package dev.secondwind.topology;

import dev.secondwind.topology.Declaration.OfQueue;
import dev.secondwind.topology.Declaration.OnDemand;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The plans that are required. A plan is a list of declarations, in the order in which they are made. */
final class Plans {

    /** In the order of their coming, each with the number of those that require it. */
    private final Map<List<Declaration>, Integer> users = new LinkedHashMap<>();

    synchronized void add(List<Declaration> plan) {
        users.merge(plan, 1, Integer::sum);
    }

    /** Says whether that was its last user. */
    synchronized boolean remove(List<Declaration> plan) {
        return users.computeIfPresent(plan, (key, count) -> count == 1 ? null : count - 1) == null;
    }

    synchronized boolean contains(List<Declaration> plan) {
        return users.containsKey(plan);
    }

    synchronized List<List<Declaration>> all() {
        return List.copyOf(users.keySet());
    }

    List<List<Declaration>> withQueue(String name) {
        return all().stream()
                .filter(plan -> plan.stream()
                        .anyMatch(part -> unwrapped(part) instanceof OfQueue queue
                                && queue.name().equals(name)))
                .toList();
    }

    Set<String> queues(boolean alsoOnDemand) {
        return queuesIn(all().stream().flatMap(List::stream), alsoOnDemand);
    }

    static Set<String> queuesIn(Stream<Declaration> parts, boolean alsoOnDemand) {
        return parts.map(part -> alsoOnDemand ? unwrapped(part) : part)
                .flatMap(part -> part instanceof OfQueue queue ? Stream.of(queue.name()) : Stream.empty())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    private static Declaration unwrapped(Declaration part) {
        return part instanceof OnDemand later ? later.queue() : part;
    }
}
