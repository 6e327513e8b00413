package dev.secondwind.metrics;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.envelope.Received;
import dev.secondwind.policy.Decision;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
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
    private final Map<Decision.Reason, Counter> parked = new java.util.EnumMap<>(Decision.Reason.class);
    private final Map<String, Counter> exceptions = new ConcurrentHashMap<>();

    QueueMeters(MeterRegistry registry, Tags tags, Supplier<Number> held) {
        this.registry = registry;
        this.tags = tags;
        this.successes = attempts("success");
        this.failures = attempts("failure");
        this.lateness = Timer.builder("secondwind.lateness")
                .description("From when a retry was due to its listener's call")
                .serviceLevelObjectives(LATENESS_BUCKETS)
                .tags(tags)
                .register(registry);
        this.succeeded = outcomes("succeeded", "none");
        this.recovered = outcomes("recovered", "none");
        this.retried = outcomes("retried", "none");
        this.discarded = outcomes("discarded", "none");
        for (Decision.Reason reason : Decision.Reason.values()) {
            parked.put(reason, outcomes("parked", reason.label()));
        }
        Gauge.builder("secondwind.held", held)
                .description("Failed deliveries that stay unacked until their copy is stored")
                .tags(tags)
                .register(registry);
    }

    void succeeded(Received message, long nanos) {
        attempted(successes, message, nanos);
        (message.attempt() == 1 ? succeeded : recovered).increment();
    }

    void failed(Received message, long nanos, Throwable failure) {
        attempted(failures, message, nanos);
        String name = failure.getClass().getName();
        exceptions
                .computeIfAbsent(
                        exceptions.size() < MOST_EXCEPTIONS || exceptions.containsKey(name) ? name : "other",
                        exception -> Counter.builder("secondwind.failures")
                                .description("Failed attempts, by what was thrown")
                                .tags(tags)
                                .tag("exception", exception)
                                .register(registry))
                .increment();
    }

    void settled(Decision decision) {
        if (decision instanceof Decision.Park park) {
            requireNonNull(parked.get(park.reason())).increment();
        } else {
            (decision instanceof Decision.Retry ? retried : discarded).increment();
        }
    }

    private void attempted(Timer timer, Received message, long nanos) {
        timer.record(nanos, NANOSECONDS);
        long due = message.due();
        if (due >= 0) {
            lateness.record(Math.max(0, System.currentTimeMillis() - NANOSECONDS.toMillis(nanos) - due), MILLISECONDS);
        }
    }

    private Timer attempts(String result) {
        return Timer.builder("secondwind.attempts")
                .description("Attempts, and how long they took")
                .tags(tags)
                .tag("result", result)
                .register(registry);
    }

    private Counter outcomes(String outcome, String reason) {
        return Counter.builder("secondwind.outcomes")
                .description("What became of deliveries")
                .tags(tags)
                .tags("outcome", outcome, "reason", reason)
                .register(registry);
    }
}
