package dev.secondwind.topology;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.Schedule;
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
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The places that one queue's failed messages go to, and what has to exist for that. */
public final class Route {

    private static final int NAME_BYTES = 255;

    /** Longest first. The shortest bounds how late a retry at a chosen time can be. */
    private static final List<Duration> HOPS =
            Schedule.parse(List.of("1h, 5m, 30s, 5s, 1s, 250ms")).delays();

    private final String queue;
    private final String group;
    private final Set<Duration> delays;
    private final Destination back;
    private final DelayStrategy strategy;
    private final QueuePerDelay hops;
    private final Destination deadLetters;
    private final Destination alerts;

    /** One step toward a due time. Its queue is declared when it is first needed. */
    public record Hop(Destination destination, Declaration declaration) {}

    /** @throws TopologyException if a name is too long, or two things would share one */
    public Route(String queue, String group, Layout layout, List<Duration> delays) {
        this.queue = queue;
        this.group = group;
        this.delays = Set.copyOf(delays);
        this.back = new Destination(layout.returnExchange(), fill(layout.returnRoutingKey(), Duration.ZERO), queue);
        this.strategy = strategy(layout, delays);
        this.hops = new QueuePerDelay(
                byDelay(HOPS, hop -> Destination.queue(fill("<queue>.hop.<delay>", hop))), Destination.queue(queue));
        this.deadLetters = way(
                layout.deadLetterExchange(), layout.deadLetterRoutingKey(), layout.deadLetterQueue(), Duration.ZERO);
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

    /** Whether a copy can wait this long in one step. Any other delay takes hops. */
    public boolean offers(Duration delay) {
        return delay.isZero() || delays.contains(delay);
    }

    /** A delay of zero goes straight to the back of the queue. */
    public Destination waitFor(Duration delay) {
        return delay.isZero() ? Destination.queue(queue) : strategy.destination(delay);
    }

    /** The copy as {@link #waitFor} needs it, for a delay above zero. */
    public Raw stamp(Raw copy, Duration delay) {
        return strategy.stamp(copy, delay);
    }

    /** The longest hop that does not pass the due time, or else the shortest. */
    public Hop hop(Duration left) {
        Duration hop = HOPS.stream()
                .filter(each -> each.compareTo(left) <= 0)
                .findFirst()
                .orElse(HOPS.get(HOPS.size() - 1));
        return new Hop(hops.destination(hop), hops.declaration(hop));
    }

    public Destination deadLetters() {
        return deadLetters;
    }

    public Destination alerts() {
        return alerts;
    }

    /** The delay queues, the dead-letter queue and the error queue. */
    public List<Destination> destinations() {
        return Stream.concat(strategy.queues().stream(), Stream.of(deadLetters, alerts))
                .toList();
    }

    /** The hop queues, which exist only once they have been needed. */
    public List<Destination> hops() {
        return hops.queues();
    }

    /** The named exchanges and keys that retries pass through, each of which must lead to one queue alone. */
    public List<OfBinding> bindings() {
        return named(
                strategy.queues().isEmpty()
                        ? List.of()
                        : Stream.concat(strategy.queues().stream(), Stream.of(back))
                                .toList());
    }

    public List<Declaration> declarations() {
        List<Declaration> all = new ArrayList<>(parking());
        bindings().stream()
                .map(binding -> new OfExchange(binding.exchange(), "direct"))
                .distinct()
                .forEach(all::add);
        all.addAll(strategy.declarations());
        all.addAll(bindings());
        return all;
    }

    /** The dead-letter queue, the way into it, and the error queue. */
    public List<Declaration> parking() {
        List<Declaration> all = new ArrayList<>();
        all.add(new OfQueue(deadLetters.queue(), Arguments.keeping(), Set.of()));
        all.add(new OfQueue(alerts.queue(), Arguments.keeping(), Set.of()));
        named(List.of(deadLetters))
                .forEach(binding -> all.addAll(List.of(new OfExchange(binding.exchange(), "direct"), binding)));
        return all;
    }

    /** What catches the broker's own dead letters from a queue that has our dead-letter exchange. */
    public List<Declaration> brokersDeadLetters() {
        return List.of(
                new OfExchange(Arguments.OUR_DLX, "direct"),
                new OfBinding(deadLetters.queue(), Arguments.OUR_DLX, queue),
                new OfBinding(alerts.queue(), Arguments.OUR_DLX, queue));
    }

    private DelayStrategy strategy(Layout layout, List<Duration> ordered) {
        String pattern = layout.delayQueue();
        return switch (ordered.isEmpty() ? Layout.Strategy.QUEUE_PER_DELAY : layout.strategy()) {
            case QUEUE_PER_DELAY ->
                new QueuePerDelay(
                        byDelay(
                                ordered,
                                delay -> way(
                                        layout.delayExchange(),
                                        layout.delayRoutingKey(),
                                        requireNonNullElse(pattern, "<queue>.retry.<delay>"),
                                        delay)),
                        back);
            case SINGLE_QUEUE ->
                new SingleQueue(
                        way(
                                layout.delayExchange(),
                                layout.delayRoutingKey(),
                                requireNonNullElse(pattern, "<queue>.retry.wait"),
                                Duration.ZERO),
                        back);
            case PLUGIN -> new DelayedExchange(fill("<queue>" + Received.PLUGIN_EXCHANGE_SUFFIX, Duration.ZERO), queue);
        };
    }

    private static Map<Duration, Destination> byDelay(
            List<Duration> delays, Function<Duration, Destination> destination) {
        Map<Duration, Destination> map = new LinkedHashMap<>();
        delays.forEach(delay -> map.put(delay, destination.apply(delay)));
        return map;
    }

    private static List<OfBinding> named(List<Destination> ways) {
        return ways.stream()
                .filter(way -> !way.exchange().isEmpty())
                .map(way -> new OfBinding(way.queue(), way.exchange(), way.routingKey()))
                .toList();
    }

    private Destination way(String exchange, @Nullable String keyPattern, String queuePattern, Duration delay) {
        return new Destination(
                exchange, fill(requireNonNullElse(keyPattern, queuePattern), delay), fill(queuePattern, delay));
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
