package dev.secondwind.envelope;

import com.rabbitmq.client.AMQP.BasicProperties;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes the copies with which an operator moves a stored message.
 *
 * @param user the broker user that publishes them, whose {@code user_id} may stay
 */
public record OperatorCopier(String queue, String deadLetterQueue, String user) {

    private static final String CANARY = Headers.PREFIX + "canary";

    private static final String ORIGINAL = Headers.PREFIX + "original-of";

    /** The usual frame, less the counters that a queue adds. */
    private static final int FRAME_BYTES = 131_072 - 52;

    /** The job that replayed this delivery as a canary, or null. */
    public static @Nullable String canaryOf(RawMessage message) {
        return Headers.text(message.headers().get(CANARY));
    }

    /**
     * Marked as a dead letter of the queue, so that it gets a fresh schedule and its first exchange and routing key.
     *
     * @param canaryOf the job that watches what becomes of it
     */
    public RawMessage replay(StoredMessage letter, byte[] body, @Nullable String canaryOf) {
        Map<String, Object> headers = withoutBookkeeping(letter);
        // No listener sees the old trace, and it is most of the message.
        headers.keySet()
                .removeAll(List.of(
                        Headers.STACK_TRACE, Headers.FRAME, Headers.EXCEPTION, Headers.FAILED_AT, Headers.DUE, CANARY));
        if (canaryOf != null) {
            headers.put(CANARY, canaryOf);
        }
        RawMessage bare = sendable(letter.raw, headers, body);
        headers = new HashMap<>(bare.headers());
        headers.put(Headers.QUEUE, queue);
        headers.put(Headers.DLQ, deadLetterQueue);
        if (!letter.exchange().isEmpty() || !letter.routingKey().isEmpty()) {
            headers.put(Headers.EXCHANGE, letter.exchange());
            headers.put(Headers.ROUTING_KEY, letter.routingKey());
        }
        RawMessage marked = bare.withHeaders(headers);
        // A letter that had no room for our headers has no count either, and so starts afresh without them.
        return marked.fits(FRAME_BYTES) ? marked : fitted(headers.containsKey(Headers.ATTEMPT) ? marked : bare);
    }

    /** The message as the audit record keeps it, from before this job edited it. */
    public static RawMessage asOriginal(RawMessage message, String jobId) {
        Map<String, Object> headers = new HashMap<>(message.headers());
        headers.put(ORIGINAL, jobId);
        return fitted(message.withHeaders(headers));
    }

    public static @Nullable String originalOf(StoredMessage record) {
        return Headers.text(record.raw.headers().get(ORIGINAL));
    }

    /** A waiting retry that is due now. Its attempt counts as it would have. */
    public RawMessage dueNow(StoredMessage retry, long now) {
        Map<String, Object> headers = withoutBookkeeping(retry);
        headers.remove(Headers.NOT_BEFORE);
        headers.put(Headers.DUE, now);
        return fitted(sendable(withoutDelay(retry), headers, retry.raw.body()));
    }

    /** A waiting retry as a dead letter, with its last failure as the cause. */
    public RawMessage parked(StoredMessage retry, ApplicationInstance instance, Instant now) {
        Map<String, Object> headers = withoutBookkeeping(retry);
        headers.keySet()
                .removeAll(List.of(Headers.DUE, Headers.SINCE, Headers.NOT_BEFORE, Headers.BORN, Headers.SUSPECT));
        headers.put(Headers.QUEUE, queue);
        headers.put(Headers.DLQ, deadLetterQueue);
        headers.put(Headers.REASON, "operator");
        headers.put(Headers.ATTEMPT, Math.max(1, retry.attempt() - 1));
        headers.put(Headers.FAILED_AT, now.toString());
        headers.put(Headers.APPLICATION, instance.application());
        headers.put(Headers.HOST, instance.host());
        headers.put(Headers.EXCEPTION, retry.exception());
        headers.put(Headers.EXCEPTION_MESSAGE, retry.exceptionMessage());
        headers.put(Headers.ORIGINAL_EXCHANGE, retry.exchange());
        headers.put(Headers.ORIGINAL_ROUTING_KEY, retry.routingKey());
        return fitted(sendable(withoutDelay(retry), headers, retry.raw.body()));
    }

    /** The letter as it is, with the broker's account of its death, to be stored again. */
    public RawMessage whole(StoredMessage letter) {
        Map<String, Object> headers = lastingHeaders(letter);
        if (headers.containsKey(Headers.DEATH)) {
            headers.put(Headers.KEPT_DEATH, headers.get(Headers.DEATH));
        }
        return fitted(sendable(letter.raw, headers, letter.raw.body()));
    }

    /** All but the counters that the broker changes each time that the message is looked at. */
    public static Map<String, Object> lastingHeaders(StoredMessage letter) {
        Map<String, Object> headers = new TreeMap<>(letter.raw.headers());
        headers.keySet().removeIf(StoredMessage::isCounter);
        return headers;
    }

    private static Map<String, Object> withoutBookkeeping(StoredMessage message) {
        Map<String, Object> headers = new HashMap<>(message.raw.headers());
        headers.keySet().removeIf(Headers::isBookkeeping);
        return headers;
    }

    /** The expiration of a waiting retry is its delay, and not the producer's. */
    private static RawMessage withoutDelay(StoredMessage retry) {
        return new RawMessage(retry.raw.properties().builder().expiration(null).build(), retry.raw.body());
    }

    private RawMessage sendable(RawMessage original, Map<String, Object> headers, byte[] body) {
        boolean own = user.equals(original.properties().getUserId());
        BasicProperties.Builder given = original.properties().builder().headers(headers);
        RawMessage copy = DeliveryCopier.sendable(new RawMessage((own ? given.userId(null) : given).build(), body));
        return new RawMessage(
                copy.properties()
                        .builder()
                        .deliveryMode(2)
                        .userId(own ? user : null)
                        .build(),
                body);
    }

    private static RawMessage fitted(RawMessage copy) {
        return copy.fits(FRAME_BYTES) ? copy : copy.packed();
    }
}
