package dev.secondwind.envelope;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One entry of the broker's {@code x-death} header: the broker itself moved the message out of a queue. */
record XDeathEntry(
        String queue,
        String reason,
        String exchange,
        String routingKey,
        @Nullable Instant at) {

    /** Latest first. Our copies carry none, so each one happened after we last saw the message. */
    static List<XDeathEntry> of(Map<String, Object> headers) {
        if (!(headers.get(Headers.DEATH) instanceof List<?> entries)) {
            return List.of();
        }
        List<XDeathEntry> deaths = new ArrayList<>(entries.size());
        for (Object entry : entries) {
            if (entry instanceof Map<?, ?> table) {
                Object key = table.get("routing-keys") instanceof List<?> keys && !keys.isEmpty() ? keys.get(0) : null;
                deaths.add(new XDeathEntry(
                        text(table.get("queue")),
                        text(table.get("reason")),
                        text(table.get("exchange")),
                        text(key),
                        table.get("time") instanceof Date time ? time.toInstant() : null));
            }
        }
        return deaths;
    }

    static @Nullable XDeathEntry in(String queue, List<XDeathEntry> deaths) {
        for (XDeathEntry death : deaths) {
            if (death.queue.equals(queue)) {
                return death;
            }
        }
        return null;
    }

    private static String text(@Nullable Object value) {
        return requireNonNullElse(Headers.text(value), "");
    }
}
