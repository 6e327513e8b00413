package dev.secondwind.topology;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.Schedule;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Declaration.OfBinding;
import dev.secondwind.topology.Declaration.OfExchange;
import dev.secondwind.topology.Declaration.OfQueue;
import dev.secondwind.topology.Declaration.OnDemand;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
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
    private final Destination saved;

    /** @throws TopologyException if a name is too long, or two things would share one */
    public Route(String queue, String group, NamePatterns layout, List<Duration> delays) {
        this.queue = queue;
        this.group = group;
        this.delays = Set.copyOf(delays);
        this.back = new Destination(layout.returnExchange(), fill(layout.returnRoutingKey(), Duration.ZERO), queue);
        this.strategy = strategy(layout, delays);
        this.hops = new QueuePerDelay(
                byDelay(HOPS, hop -> Destination.queue(fill("<queue>.hop.<delay>", hop))), Destination.queue(queue));
        this.deadLetters = namedDestination(
                layout.deadLetterExchange(), layout.deadLetterRoutingKey(), layout.deadLetterQueue(), Duration.ZERO);
        this.alerts = Destination.queue(fill("<queue>" + Arguments.ERROR_QUEUE_SUFFIX, Duration.ZERO));
        this.saved = Destination.queue(fill("<queue>.retry.saved", Duration.ZERO));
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

    /** Whether retries wait inside the delayed-message plugin, where they cannot be counted. */
    public boolean usesPlugin() {
        return strategy instanceof DelayedExchange;
    }

    /** A delay of zero goes straight to the back of the queue. */
    public Destination destinationFor(Duration delay) {
        return delay.isZero() ? Destination.queue(queue) : strategy.destination(delay);
    }

    /** The copy as {@link #destinationFor} needs it, for a delay above zero. */
    public RawMessage stamp(RawMessage copy, Duration delay) {
        return strategy.stamp(copy, delay);
    }

    /** The longest hop that does not pass the due time, or else the shortest. It is declared when it is first needed. */
    public Destination hop(Duration left) {
        Duration hop = HOPS.stream()
                .filter(each -> each.compareTo(left) <= 0)
                .findFirst()
                .orElse(HOPS.get(HOPS.size() - 1));
        return hops.destination(hop);
    }

    public Destination deadLetters() {
        return deadLetters;
    }

    public Destination alerts() {
        return alerts;
    }

    /** Gets what the broker takes out of the error queue. It exists only once it has been needed. */
    public Destination saved() {
        return saved;
    }

    /** Its single active consumer is the one instance that may consume an ordered queue. */
    public Destination activeConsumer() {
        return Destination.queue(queue + ".retry.active");
    }

    /** Where the messages of blocked keys wait, while they are few. */
    public Destination waitingKeys() {
        return Destination.queue(queue + ".retry.keys");
    }

    /** Where the rest of them wait. */
    public Destination keyBacklog() {
        return Destination.queue(queue + ".retry.backlog");
    }

    /** Each side queue gets what the broker takes out of the other, so that a limit in a policy loses nothing. */
    public List<Declaration> orderDeclarations(boolean byKey) {
        Map<String, Object> single = new HashMap<>(Arguments.keeping());
        single.put(Arguments.SINGLE_ACTIVE_CONSUMER, true);
        OfQueue active =
                new OfQueue(checked(activeConsumer().queue()), single, Set.of(Arguments.SINGLE_ACTIVE_CONSUMER));
        String keys = waitingKeys().queue();
        String backlog = keyBacklog().queue();
        return byKey
                ? List.of(
                        active,
                        new OfQueue(keys, Arguments.deadLettering("", checked(backlog)), Set.of()),
                        new OfQueue(backlog, Arguments.deadLettering("", keys), Set.of()))
                : List.of(active);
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

    /** The hop queues in which a message can wait for longer than a minute. */
    public List<Destination> longHops() {
        return HOPS.stream()
                .filter(hop -> hop.toMinutes() >= 1)
                .map(hops::destination)
                .toList();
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
        List<Declaration> all = new ArrayList<>(deadLetterDeclarations());
        bindings().stream()
                .map(binding -> new OfExchange(binding.exchange(), "direct"))
                .distinct()
                .forEach(all::add);
        all.addAll(strategy.declarations());
        all.addAll(bindings());
        HOPS.forEach(hop -> all.add(new OnDemand(hops.declaration(hop))));
        return all;
    }

    /** The dead-letter queue, the way into it, and the error queue. */
    public List<Declaration> deadLetterDeclarations() {
        List<Declaration> all = new ArrayList<>();
        all.add(new OfQueue(alerts.queue(), Arguments.deadLettering("", saved.queue()), Set.of()));
        all.add(new OnDemand(new OfQueue(saved.queue(), Arguments.SAVED, Set.of())));
        all.add(deadLetterDeclaration());
        named(List.of(deadLetters))
                .forEach(binding -> all.addAll(List.of(new OfExchange(binding.exchange(), "direct"), binding)));
        return all;
    }

    /** The error queue gets what the broker takes out of the dead-letter queue, which needs no further queue or grant. */
    public OfQueue deadLetterDeclaration() {
        return new OfQueue(deadLetters.queue(), Arguments.deadLettering("", alerts.queue()), Set.of());
    }

    /** What catches the broker's own dead letters from a queue that has our dead-letter exchange. */
    public List<Declaration> brokersDeadLetters() {
        return List.of(
                new OfExchange(Arguments.OUR_DLX, "direct"),
                new OfBinding(deadLetters.queue(), Arguments.OUR_DLX, queue),
                new OfBinding(alerts.queue(), Arguments.OUR_DLX, queue));
    }

    private DelayStrategy strategy(NamePatterns layout, List<Duration> ordered) {
        String pattern = layout.delayQueue();
        return switch (ordered.isEmpty() ? NamePatterns.Strategy.QUEUE_PER_DELAY : layout.strategy()) {
            case QUEUE_PER_DELAY ->
                new QueuePerDelay(
                        byDelay(
                                ordered,
                                delay -> namedDestination(
                                        layout.delayExchange(),
                                        layout.delayRoutingKey(),
                                        requireNonNullElse(pattern, "<queue>.retry.<delay>"),
                                        delay)),
                        back);
            case SINGLE_QUEUE ->
                new SingleQueue(
                        namedDestination(
                                layout.delayExchange(),
                                layout.delayRoutingKey(),
                                requireNonNullElse(pattern, "<queue>.retry.wait"),
                                Duration.ZERO),
                        back);
            case PLUGIN ->
                new DelayedExchange(fill("<queue>" + ReceivedMessage.PLUGIN_EXCHANGE_SUFFIX, Duration.ZERO), queue);
        };
    }

    private static Map<Duration, Destination> byDelay(
            List<Duration> delays, Function<Duration, Destination> destination) {
        Map<Duration, Destination> map = new LinkedHashMap<>();
        delays.forEach(delay -> map.put(delay, destination.apply(delay)));
        return map;
    }

    private static List<OfBinding> named(List<Destination> destinations) {
        return destinations.stream()
                .filter(namedDestination -> !namedDestination.exchange().isEmpty())
                .map(namedDestination -> new OfBinding(
                        namedDestination.queue(), namedDestination.exchange(), namedDestination.routingKey()))
                .toList();
    }

    private Destination namedDestination(
            String exchange, @Nullable String keyPattern, String queuePattern, Duration delay) {
        return new Destination(
                exchange, fill(requireNonNullElse(keyPattern, queuePattern), delay), fill(queuePattern, delay));
    }

    private String fill(String pattern, Duration delay) {
        return checked(pattern.replace("<delay>", Durations.name(delay))
                .replace("<group>", group)
                .replace("<queue>", queue));
    }

    private static String checked(String name) {
        int bytes = name.getBytes(UTF_8).length;
        if (bytes > NAME_BYTES) {
            throw new TopologyException(
                    "The name '%s' has %d bytes, and RabbitMQ allows %d. Shorten the queue's name by %d"
                            .formatted(name, bytes, NAME_BYTES, bytes - NAME_BYTES));
        }
        return name;
    }
}
