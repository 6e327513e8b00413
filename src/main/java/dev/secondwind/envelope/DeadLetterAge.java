package dev.secondwind.envelope;

import java.time.Instant;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What retention needs to know about a dead letter. */
public final class DeadLetterAge {

    private DeadLetterAge() {}

    /** The latest that it can have been parked. Null if nothing on it says when, as on those of stock Spring. */
    public static @Nullable Instant parkedAt(RawMessage letter) {
        StoredMessage stored = new StoredMessage(letter);
        Instant at = stored.recordedAt();
        // The broker's clock is in whole seconds, and retention is never early.
        return at != null && stored.isParkedByBroker() ? at.plusSeconds(1) : at;
    }

    /** A copy whose count of looks starts again. Where it has no date, or one after the given, it gets that. */
    public static RawMessage dated(RawMessage letter, Instant at) {
        StoredMessage stored = new StoredMessage(letter);
        Map<String, Object> headers = new HashMap<>(stored.raw.headers());
        headers.remove(Headers.DELIVERY_COUNT);
        Instant recorded = stored.recordedAt();
        if (recorded == null || recorded.isAfter(at)) {
            headers.put(Headers.FAILED_AT, at.toString());
            if (headers.get(Headers.DEATH) instanceof List<?> deaths) {
                headers.put(
                        Headers.DEATH,
                        deaths.stream().map(death -> notAfter(death, at)).toList());
            }
        }
        return DeliveryCopier.parkedAgain(stored.raw.withHeaders(headers), "", 0);
    }

    private static @Nullable Object notAfter(@Nullable Object death, Instant at) {
        if (death instanceof Map<?, ?> table
                && table.get("time") instanceof Date time
                && time.toInstant().isAfter(at)) {
            Map<Object, Object> earlier = new HashMap<>(table);
            earlier.put("time", Date.from(at));
            return earlier;
        }
        return death;
    }
}
