package dev.secondwind.topology;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Declaration.OfBinding;
import dev.secondwind.topology.Declaration.OfExchange;
import dev.secondwind.topology.Declaration.OfQueue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The places that one queue's failed messages go to, and what has to exist for that. */
public final class Route {

    private static final int NAME_BYTES = 255;

    private final String queue;
    private final String group;
    private final Layout layout;
    private final Map<Duration, Destination> waits = new LinkedHashMap<>();
    private final Destination deadLetters;
    private final Destination alerts;

    /** @throws TopologyException if a name is too long, or two things would share one */
    public Route(String queue, String group, Layout layout, List<Duration> delays) {
        this.queue = queue;
        this.group = group;
        this.layout = layout;
        for (Duration delay : delays) {
            String name = fill(layout.delayQueue(), delay);
            String key = layout.delayRoutingKey() == null ? name : fill(layout.delayRoutingKey(), delay);
            waits.put(delay, new Destination(layout.delayExchange(), key, name));
        }
        String dlq = fill(layout.deadLetterQueue(), Duration.ZERO);
        this.deadLetters = layout.deadLetterRoutingKey() == null
                ? Destination.queue(dlq)
                : new Destination(layout.delayExchange(), fill(layout.deadLetterRoutingKey(), Duration.ZERO), dlq);
        this.alerts = Destination.queue(fill("<queue>.retry.error", Duration.ZERO));
        Set<String> names = new HashSet<>(Set.of(queue));
        for (Destination destination : destinations()) {
            if (!names.add(destination.queue())) {
                throw new TopologyException(
                        "'%s' would serve twice on the route of '%s'. Give delay-queue and dead-letter-queue names of their own"
                                .formatted(destination.queue(), queue));
            }
        }
    }

    public String queue() {
        return queue;
    }

    /** A delay of zero goes straight to the back of the queue. */
    public Destination waitFor(Duration delay) {
        return delay.isZero() ? Destination.queue(queue) : requireNonNull(waits.get(delay));
    }

    public Destination deadLetters() {
        return deadLetters;
    }

    public Destination alerts() {
        return alerts;
    }

    /** The delay queues, the dead-letter queue and the error queue. */
    public List<Destination> destinations() {
        return Stream.concat(waits.values().stream(), Stream.of(deadLetters, alerts))
                .toList();
    }

    /** The named exchanges and keys that our copies pass through, each of which must lead to one queue alone. */
    public List<OfBinding> bindings() {
        Destination back = new Destination(layout.returnExchange(), returnKey(), queue);
        return Stream.concat(destinations().stream(), waits.isEmpty() ? Stream.empty() : Stream.of(back))
                .filter(way -> !way.exchange().isEmpty())
                .map(way -> new OfBinding(way.queue(), way.exchange(), way.routingKey()))
                .toList();
    }

    public List<Declaration> declarations() {
        List<Declaration> all = new ArrayList<>();
        all.add(new OfQueue(deadLetters.queue(), Arguments.keeping(), Set.of()));
        all.add(new OfQueue(alerts.queue(), Arguments.keeping(), Set.of()));
        waits.forEach((delay, destination) -> {
            Map<String, Object> arguments = Arguments.deadLettering(layout.returnExchange(), returnKey());
            arguments.put(Arguments.TTL, delay.toMillis());
            all.add(new OfQueue(destination.queue(), arguments, Set.of(Arguments.TTL, Arguments.DLX, Arguments.DLK)));
        });
        bindings().stream()
                .map(binding -> new OfExchange(binding.exchange(), "direct"))
                .distinct()
                .forEach(all::add);
        all.addAll(bindings());
        return all;
    }

    /** What catches the broker's own dead letters from a queue that has our dead-letter exchange. */
    public List<Declaration> brokersDeadLetters() {
        return List.of(
                new OfExchange(Arguments.OUR_DLX, "direct"),
                new OfBinding(deadLetters.queue(), Arguments.OUR_DLX, queue),
                new OfBinding(alerts.queue(), Arguments.OUR_DLX, queue));
    }

    private String returnKey() {
        return fill(layout.returnRoutingKey(), Duration.ZERO);
    }

    private String fill(String pattern, Duration delay) {
        String name = pattern.replace("<delay>", Durations.name(delay))
                .replace("<group>", group)
                .replace("<queue>", queue);
        int bytes = name.getBytes(UTF_8).length;
        if (bytes > NAME_BYTES) {
            throw new TopologyException(
                    "The name '%s' has %d bytes, and RabbitMQ allows %d. Shorten the queue's name by %d"
                            .formatted(name, bytes, NAME_BYTES, bytes - NAME_BYTES));
        }
        return name;
    }
}
