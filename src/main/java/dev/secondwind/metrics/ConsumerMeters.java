package dev.secondwind.metrics;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Decision;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Route;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Turns what the consumers do into meters. No tag comes from a message. */
public final class ConsumerMeters implements ConsumerObserver {

    /** An application can add queues without end. Those past this number share the meters of "other". */
    private static final int MOST_QUEUES = 500;

    private static final Tags OTHER = Tags.of("vhost", "other", "queue", "other");

    private final MeterRegistry registry;
    private final Map<Broker, Source> sources = new ConcurrentHashMap<>();
    private final Map<Tags, QueueMeters> byTags = new ConcurrentHashMap<>();

    private record Source(Depths depths, Map<String, QueueMeters> queues) {}

    public ConsumerMeters(MeterRegistry registry, Brokers brokers) {
        this.registry = registry;
        Gauge.builder(
                        "secondwind.blocked",
                        () -> brokers.all().stream()
                                .mapToInt(broker -> broker.troubles().size())
                                .sum())
                .description("Queues that copies cannot be stored in")
                .register(registry);
    }

    @Override
    public void covered(CoveredQueue queue) {
        meters(queue);
    }

    @Override
    public void succeeded(CoveredQueue queue, Received message, long nanos) {
        meters(queue).succeeded(message, nanos);
    }

    @Override
    public void failed(CoveredQueue queue, Received message, long nanos, Throwable failure, Decision decision) {
        meters(queue).failed(message, nanos, failure);
    }

    @Override
    public void settled(CoveredQueue queue, Received message, Decision decision) {
        meters(queue).settled(decision);
    }

    private QueueMeters meters(CoveredQueue queue) {
        Source source = sources.get(queue.broker());
        QueueMeters known = source == null ? null : source.queues().get(queue.name());
        return known != null ? known : register(queue.broker(), queue.route());
    }

    private synchronized QueueMeters register(Broker broker, Route route) {
        Source source = sources.computeIfAbsent(
                broker, key -> new Source(new Depths(key.topology()), new ConcurrentHashMap<>()));
        Tags tags =
                Tags.of("vhost", requireNonNullElse(broker.factory().getVirtualHost(), "/"), "queue", route.queue());
        if (byTags.size() < MOST_QUEUES) {
            depth(source.depths(), tags, "main", route.queue());
            for (Destination way : route.destinations()) {
                String role = way.equals(route.deadLetters()) ? "dlq" : way.equals(route.alerts()) ? "error" : "delay";
                depth(source.depths(), tags, role, way.queue());
            }
        } else if (!byTags.containsKey(tags)) {
            tags = OTHER;
        }
        QueueMeters meters = byTags.computeIfAbsent(tags, key -> new QueueMeters(registry, key, () -> held(key)));
        source.queues().put(route.queue(), meters);
        return meters;
    }

    private void depth(Depths depths, Tags tags, String role, String name) {
        depths.watch(name);
        Gauge.builder("secondwind.depth", () -> depths.of(name))
                .description("Ready messages in a queue of the route")
                .tags(tags)
                .tags("role", role, "name", name)
                .register(registry);
    }

    private int held(Tags tags) {
        QueueMeters meters = byTags.get(tags);
        int held = 0;
        for (Map.Entry<Broker, Source> source : sources.entrySet()) {
            for (Map.Entry<String, QueueMeters> queue :
                    source.getValue().queues().entrySet()) {
                held += queue.getValue().equals(meters) ? source.getKey().held(queue.getKey()) : 0;
            }
        }
        return held;
    }
}
