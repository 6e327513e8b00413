package dev.secondwind.envelope;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A dead letter that the broker took out of its dead-letter queue, and passed to the error queue.
 *
 * @param reason the broker's: {@code delivery_limit}, {@code expired}, {@code maxlen} or {@code rejected}
 */
public record EvictedMessage(String deadLetterQueue, String reason, RawMessage delivered) {

    /** Null for an alert. Only what came through the default exchange can be one of these. */
    public static @Nullable EvictedMessage of(String deadLetterQueue, String exchange, RawMessage delivered) {
        Map<String, Object> headers = delivered.unpacked().headers();
        List<XDeathEntry> deaths = XDeathEntry.of(headers);
        if (!exchange.isEmpty() || deaths.isEmpty()) {
            return null;
        }
        XDeathEntry last = deaths.get(0);
        // The letter names its own queue, which is another one after a change of dead-letter-queue.
        return last.queue().equals(deadLetterQueue) || last.queue().equals(Headers.text(headers.get(Headers.DLQ)))
                ? new EvictedMessage(last.queue(), last.reason(), delivered)
                : null;
    }

    /** Whether looking at it did this, so that nobody meant it to go. */
    public boolean isByLooking() {
        return reason.equals("delivery_limit");
    }

    /** Whether a TTL or a length limit did this, as opposed to a client that rejected it. */
    public boolean isByLimit() {
        return reason.equals("expired") || reason.equals("maxlen");
    }

    /**
     * The dead letter as it was before, with a count of looks that starts again.
     *
     * @param user the broker user that publishes it, whose {@code user_id} may stay
     */
    public RawMessage restored(String user, int frameBytes) {
        RawMessage raw = delivered.unpacked();
        Map<String, Object> headers = new HashMap<>(raw.headers());
        Set<String> seen = new HashSet<>(Set.of(deadLetterQueue));
        List<Object> earlier = new ArrayList<>(entries(headers.get(Headers.DEATH), seen));
        XDeathEntry.of(headers).forEach(death -> seen.add(death.queue()));
        earlier.addAll(entries(headers.get(Headers.KEPT_DEATH), seen));
        headers.keySet().removeIf(Headers::isBookkeeping);
        headers.keySet().removeAll(List.of(Headers.HANDLED, Headers.HANDLER_ROUNDS));
        if (!earlier.isEmpty()) {
            headers.put(Headers.DEATH, earlier);
            List<XDeathEntry> deaths = XDeathEntry.of(headers);
            summarise("x-first-death-", deaths.get(deaths.size() - 1), raw, headers);
            summarise("x-last-death-", deaths.get(0), raw, headers);
        }
        return DeliveryCopier.parkedAgain(raw.withHeaders(headers), user, frameBytes);
    }

    private static List<?> entries(@Nullable Object header, Set<String> exceptQueues) {
        return header instanceof List<?> entries
                ? entries.stream()
                        .filter(entry -> entry instanceof Map<?, ?> table
                                && !exceptQueues.contains(Headers.text(table.get("queue"))))
                        .toList()
                : List.of();
    }

    private static void summarise(String prefix, XDeathEntry death, RawMessage delivered, Map<String, Object> headers) {
        if (delivered.headers().containsKey(prefix + "queue")) {
            headers.put(prefix + "queue", death.queue());
            headers.put(prefix + "reason", death.reason());
            headers.put(prefix + "exchange", death.exchange());
        }
    }
}
