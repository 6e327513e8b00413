package dev.secondwind.metrics;

import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.BlockedKeys.BlockedKey;
import dev.secondwind.queue.CoveredQueue;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** The gauges of a queue with {@code ordered-by}. All are 0 on an instance that is not active, so they can be summed. */
record KeyGauges(Set<CoveredQueue> consumers) {

    List<Meter> register(MeterRegistry registry, Tags tags) {
        return Stream.of(
                        gauge("active", "1 if this instance is the one that consumes the queue", keys -> 1),
                        gauge("blocked", "Keys whose messages wait", BlockedKeys::count),
                        gauge("waiting", "Messages of blocked keys", BlockedKeys::waitingMessages),
                        gauge("held", "Keys that wait for a dead letter", KeyGauges::held),
                        Gauge.builder("secondwind.keys.oldest", this::oldestSeconds)
                                .description("How long the oldest blocked key has been blocked")
                                .baseUnit("seconds"))
                .<Meter>map(gauge -> gauge.tags(tags).register(registry))
                .toList();
    }

    private Gauge.Builder<Supplier<Number>> gauge(String name, String description, ToLongFunction<BlockedKeys> value) {
        Supplier<Number> sum = () -> active().mapToLong(value).sum();
        return Gauge.builder("secondwind.keys." + name, sum).description(description);
    }

    private static long held(BlockedKeys keys) {
        return keys.list().stream().filter(key -> key.heldFor() != null).count();
    }

    private double oldestSeconds() {
        long now = System.currentTimeMillis();
        long since = active().flatMap(keys -> keys.list().stream())
                .mapToLong(BlockedKey::since)
                .reduce(now, Math::min);
        return (now - since) / 1_000.0;
    }

    private Stream<BlockedKeys> active() {
        return consumers.stream()
                .flatMap(queue -> Stream.ofNullable(queue.blockedKeys()))
                .filter(BlockedKeys::isActive);
    }
}
