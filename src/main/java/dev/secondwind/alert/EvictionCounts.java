package dev.secondwind.alert;

import dev.secondwind.control.ControlMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.BinaryOperator;

/**
 * The deleted dead letters on one broker, as each instance counted them. An instance only ever raises its own counts,
 * so instances can pass on all that they know, in any order and any number of times, and arrive at the same totals.
 */
final class EvictionCounts {

    static final Duration REMEMBERED = Duration.ofDays(7);

    private record Key(String counter, String reason, String dlq) {}

    private record Count(long count, Instant last) {}

    private final Map<Key, Count> counts = new HashMap<>();
    private final String self = UUID.randomUUID().toString();

    synchronized void add(String dlq, String reason, Instant now) {
        // The time never goes back, or the older count would win a merge.
        counts.merge(
                new Key(self, reason, dlq),
                new Count(1, now),
                (old, one) -> new Count(old.count() + 1, now.isAfter(old.last()) ? now : old.last()));
    }

    synchronized List<EvictionTotal> totals(String dlq) {
        Map<String, EvictionTotal> totals = new TreeMap<>();
        counts.forEach((key, count) -> {
            if (key.dlq().equals(dlq)) {
                totals.merge(
                        key.reason(),
                        new EvictionTotal(key.reason(), count.count(), count.last()),
                        (one, other) -> new EvictionTotal(
                                key.reason(),
                                one.count() + other.count(),
                                one.last().isAfter(other.last()) ? one.last() : other.last()));
            }
        });
        return List.copyOf(totals.values());
    }

    /** Drops the counts that have not risen for a week, and says whether any are left. */
    synchronized boolean retain(Instant now) {
        counts.values().removeIf(count -> count.last().plus(REMEMBERED).isBefore(now));
        return !counts.isEmpty();
    }

    synchronized ControlMessage toMessage() {
        Map<String, String> fields = new HashMap<>();
        counts.forEach((key, count) -> fields.put(
                String.join(" ", key.counter(), key.reason(), key.dlq()), count.count() + " " + count.last()));
        return new ControlMessage("counts", fields);
    }

    synchronized void merge(ControlMessage message) {
        message.fields().forEach((name, value) -> {
            String[] key = name.split(" ", 3);
            String[] count = value.split(" ", 2);
            counts.merge(
                    new Key(key[0], key[1], key[2]),
                    new Count(Long.parseLong(count[0]), Instant.parse(count[1])),
                    BinaryOperator.maxBy(Comparator.comparing(Count::last).thenComparingLong(Count::count)));
        });
    }
}
