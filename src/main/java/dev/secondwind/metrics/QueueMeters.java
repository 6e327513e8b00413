package dev.secondwind.metrics;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Decision;
import dev.secondwind.queue.CoveredQueue;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;

/** The meters of one queue. Outcomes exist from the start, as a counter that is born at 1 shows no increase. */
final class QueueMeters {

    static final int MOST_EXCEPTIONS = 20;

    private static final Duration[] LATENESS_BUCKETS = LongStream.of(10, 50, 250, 1_000, 5_000, 30_000, 300_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final MeterRegistry registry;
    private final Tags tags;
    private final Timer successes;
    private final Timer failures;
    private final Timer lateness;
    private final Counter succeeded;
    private final Counter recovered;
    private final Counter retried;
    private final Counter discarded;
    private final Map<Decision.Reason, Counter> parked = new EnumMap<>(Decision.Reason.class);
    private final Map<String, Counter> exceptions = new ConcurrentHashMap<>();
    private final Map<String, Counter> evicted = new HashMap<>();
    private final Set<CoveredQueue> consumers = ConcurrentHashMap.newKeySet();
    private final Set<String> queuesWithDepths = ConcurrentHashMap.newKeySet();
    private final Set<Meter> registered = new HashSet<>();
    private boolean removed;
    private boolean watchesKeys;

    QueueMeters(MeterRegistry registry, Tags tags) {
        this.registry = registry;
        this.tags = tags;
        this.successes = attempts("success");
        this.failures = attempts("failure");
        this.lateness = own(Timer.builder("secondwind.lateness")
                .description("From when a retry was due to its listener's call")
                .serviceLevelObjectives(LATENESS_BUCKETS)
                .tags(tags)
                .register(registry));
        this.succeeded = outcomes("succeeded", "none");
        this.recovered = outcomes("recovered", "none");
        this.retried = outcomes("retried", "none");
        this.discarded = outcomes("discarded", "none");
        for (Decision.Reason reason : Decision.Reason.values()) {
            parked.put(reason, outcomes("parked", reason.label()));
        }
        for (String reason : List.of("expired", "maxlen", "delivery_limit")) {
            evicted.put(
                    reason,
                    own(Counter.builder("secondwind.evicted")
                            .description("Dead letters that the broker took out of the dead-letter queue")
                            .tags(tags)
                            .tag("reason", reason)
                            .register(registry)));
        }
        own(Gauge.builder(
                        "secondwind.window",
                        () -> consumers.stream()
                                .mapToInt(CoveredQueue::window)
                                .max()
                                .orElse(0))
                .description("The most messages that one of the queue's consumers may have in hand")
                .tags(tags)
                .register(registry));
        own(Gauge.builder("secondwind.held", this::held)
                .description("Failed deliveries that stay unacked until their copy is stored")
                .tags(tags)
                .register(registry));
    }

    /** The containers that these meters are about. */
    Set<CoveredQueue> consumers() {
        return consumers;
    }

    Set<String> queuesWithDepths() {
        return queuesWithDepths;
    }

    void depth(QueueDepths depths, String role, String name) {
        if (queuesWithDepths.add(name)) {
            own(Gauge.builder("secondwind.depth", () -> depths.of(name))
                    .description("Ready messages in a queue of the route")
                    .tags(tags)
                    .tags("role", role, "name", name)
                    .register(registry));
        }
    }

    synchronized void watchKeys() {
        if (!watchesKeys) {
            watchesKeys = true;
            new KeyGauges(consumers).register(registry, tags).forEach(this::own);
        }
    }

    synchronized void remove() {
        removed = true;
        registered.forEach(registry::remove);
    }

    void evicted(String reason) {
        requireNonNull(evicted.get(reason)).increment();
    }

    void succeeded(ReceivedMessage message, long nanos) {
        attempted(successes, message, nanos);
        (message.attempt() == 1 ? succeeded : recovered).increment();
    }

    void failed(ReceivedMessage message, long nanos, Throwable failure) {
        attempted(failures, message, nanos);
        String name = failure.getClass().getName();
        exceptions
                .computeIfAbsent(
                        exceptions.size() < MOST_EXCEPTIONS || exceptions.containsKey(name) ? name : "other",
                        exception -> own(Counter.builder("secondwind.failures")
                                .description("Failed attempts, by what was thrown")
                                .tags(tags)
                                .tag("exception", exception)
                                .register(registry)))
                .increment();
    }

    void settled(Decision decision) {
        if (decision instanceof Decision.Park park) {
            requireNonNull(parked.get(park.reason())).increment();
        } else {
            (decision instanceof Decision.Retry ? retried : discarded).increment();
        }
    }

    private void attempted(Timer timer, ReceivedMessage message, long nanos) {
        timer.record(nanos, NANOSECONDS);
        long due = message.due();
        if (due >= 0) {
            lateness.record(Math.max(0, System.currentTimeMillis() - NANOSECONDS.toMillis(nanos) - due), MILLISECONDS);
        }
    }

    private Timer attempts(String result) {
        return own(Timer.builder("secondwind.attempts")
                .description("Attempts, and how long they took")
                .tags(tags)
                .tag("result", result)
                .register(registry));
    }

    private Counter outcomes(String outcome, String reason) {
        return own(Counter.builder("secondwind.outcomes")
                .description("What became of deliveries")
                .tags(tags)
                .tags("outcome", outcome, "reason", reason)
                .register(registry));
    }

    /** Several containers can consume one queue, whose held deliveries the broker's count already sums. */
    private int held() {
        return consumers.stream()
                .map(consumer -> Map.entry(consumer.broker(), consumer.name()))
                .distinct()
                .mapToInt(queue -> queue.getKey().held(queue.getValue()))
                .sum();
    }

    private synchronized <M extends Meter> M own(M meter) {
        if (removed) {
            registry.remove(meter);
        } else {
            registered.add(meter);
        }
        return meter;
    }
}
