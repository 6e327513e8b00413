package dev.secondwind.metrics;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.alert.Eviction;
import dev.secondwind.alert.Evictions;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision;
import dev.secondwind.publish.Destination;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.Route;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Turns what the consumers do into meters. No tag comes from a message. */
public final class ConsumerMeters implements ConsumerObserver {

    /** An application can add queues without end. Those past this number share the meters of "other". */
    private static final int MOST_QUEUES = 500;

    private static final Tags OTHER = Tags.of("vhost", "other", "queue", "other");

    private final MeterRegistry registry;
    private final Map<Broker, QueueDepths> depths = new HashMap<>();
    private final Map<Tags, QueueMeters> byTags = new HashMap<>();

    /** A call can still come for a queue that is released, and must not bring its meters back. */
    private final Map<CoveredQueue, QueueMeters> byQueue = new ConcurrentHashMap<>();

    public ConsumerMeters(MeterRegistry registry, Brokers brokers, Evictions evictions) {
        this.registry = registry;
        Gauge.builder(
                        "secondwind.blocked",
                        () -> brokers.all().stream()
                                .mapToInt(broker -> broker.troubles().size())
                                .sum())
                .description("Queues that copies cannot be stored in")
                .register(registry);
        evictions.listen(this::evicted);
    }

    @Override
    public synchronized void covered(CoveredQueue queue) {
        Tags own = tags(queue.broker(), queue.name());
        Tags tags = byTags.size() < MOST_QUEUES || byTags.containsKey(own) ? own : OTHER;
        QueueMeters meters = byTags.computeIfAbsent(tags, key -> new QueueMeters(registry, key));
        meters.consumers().add(queue);
        byQueue.put(queue, meters);
        if (queue.settings().keyOrder() != null) {
            meters.watchKeys();
        }
        if (tags.equals(own)) {
            QueueDepths source = depths.computeIfAbsent(
                    queue.broker(), broker -> new QueueDepths(broker.topology(), () -> watched(broker)));
            Route route = queue.route();
            meters.depth(source, "main", route.queue());
            for (Destination way : route.destinations()) {
                String role = way.equals(route.deadLetters()) ? "dlq" : way.equals(route.alerts()) ? "error" : "delay";
                meters.depth(source, role, way.queue());
            }
        }
    }

    @Override
    public synchronized void released(CoveredQueue queue) {
        QueueMeters meters = byQueue.remove(queue);
        if (meters != null
                && meters.consumers().remove(queue)
                && meters.consumers().isEmpty()) {
            byTags.values().remove(meters);
            meters.remove();
        }
    }

    @Override
    public void succeeded(CoveredQueue queue, ReceivedMessage message, long nanos) {
        QueueMeters meters = byQueue.get(queue);
        if (meters != null) {
            meters.succeeded(message, nanos);
        }
    }

    @Override
    public void failed(CoveredQueue queue, ReceivedMessage message, long nanos, Throwable failure, Decision decision) {
        QueueMeters meters = byQueue.get(queue);
        if (meters != null) {
            meters.failed(message, nanos, failure);
        }
    }

    @Override
    public void settled(CoveredQueue queue, ReceivedMessage message, Decision decision) {
        QueueMeters meters = byQueue.get(queue);
        if (meters != null) {
            meters.settled(decision);
        }
    }

    private synchronized void evicted(Eviction eviction) {
        QueueMeters meters = byTags.getOrDefault(tags(eviction.broker(), eviction.queue()), byTags.get(OTHER));
        if (meters != null) {
            meters.evicted(eviction.reason());
        }
    }

    private Set<String> watched(Broker broker) {
        Set<String> names = new HashSet<>();
        byQueue.forEach((queue, meters) -> {
            if (queue.broker().equals(broker)) {
                names.addAll(meters.queuesWithDepths());
            }
        });
        return names;
    }

    private static Tags tags(Broker broker, String queue) {
        return Tags.of("vhost", requireNonNullElse(broker.factory().getVirtualHost(), "/"), "queue", queue);
    }
}
