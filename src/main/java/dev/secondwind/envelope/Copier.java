package dev.secondwind.envelope;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.AMQP.BasicProperties;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Makes the copies of a delivery that go to a delay queue, the dead-letter queue and the error queue.
 *
 * @param user the broker user that publishes them, whose {@code user_id} may stay
 * @param frameBytes the size of the one frame that holds all properties
 */
public record Copier(Instance instance, String user, int frameBytes) {

    /** What readers negotiate unless told otherwise. A larger header frame would close their connection. */
    private static final int USUAL_FRAME_BYTES = 131_072;

    /** For the {@code x-death} that the broker adds on the way back from a delay queue. */
    private static final int RETRY_HEADROOM = 4_096;

    /** For the two delivery counters, which are all that a dead-letter queue adds. */
    private static final int PARKED_HEADROOM = 52;

    private static final int PERSISTENT = 2;

    public Copier {
        frameBytes = frameBytes == 0 ? USUAL_FRAME_BYTES : Math.min(frameBytes, USUAL_FRAME_BYTES);
    }

    /** A dead letter, and the copy of it that alerts the application. */
    public record Parked(Raw letter, Raw alert) {}

    /** The copy that is to come back, or null if its headers leave no room for ours. */
    public @Nullable Raw retry(Received received, Resend resend) {
        Map<String, Object> headers = faithfulHeaders(received);
        headers.put(Headers.QUEUE, received.home.queue());
        headers.put(Headers.ATTEMPT, resend.attempt());
        headers.put(Headers.EXCHANGE, received.exchange);
        headers.put(Headers.ROUTING_KEY, received.routingKey);
        headers.put(Headers.HISTORY, received.history);
        headers.put(Headers.SINCE, received.since);
        headers.put(Headers.DUE, resend.due());
        if (received.born != received.since) {
            headers.put(Headers.BORN, received.born);
        }
        if (resend.hopping()) {
            headers.put(Headers.NOT_BEFORE, resend.due());
        }
        if (resend.suspect()) {
            headers.put(Headers.SUSPECT, 1);
        }
        Raw copy = copy(received, headers);
        return copy.fits(frameBytes - RETRY_HEADROOM) ? copy : null;
    }

    /** Where room is short, the dead letter gives up our report to stay faithful; the alert always has the report. */
    public Parked park(Received received, String reason, @Nullable Throwable failure, long now) {
        Raw bare = copy(received, faithfulHeaders(received));
        Map<String, Object> report = report(received, reason, failure, now);
        Raw whole = adding(bare, report);
        if (whole.fits(frameBytes - RETRY_HEADROOM)) {
            return new Parked(whole, whole);
        }
        Raw packed = bare.packed();
        Raw alert = adding(packed, report, frameBytes / 2 - packed.frameBytes());
        int room = frameBytes - PARKED_HEADROOM - bare.frameBytes();
        return new Parked(room < 0 ? alert : adding(bare, report, room), alert);
    }

    /** A dead letter as it was, to be passed on without being handled. */
    public Raw unchanged(Received received) {
        Map<String, Object> headers = new HashMap<>(received.raw.headers());
        headers.keySet().removeIf(Headers::isBookkeeping);
        Raw copy = copy(received, keepingUnsendable(received.raw.properties(), headers, user));
        if (received.arrival() == Received.Arrival.STRAY && !headers.containsKey(Headers.DLQ)) {
            // The broker parked it, and its x-death was all that told its queue and where it first came from.
            Death death = requireNonNull(Death.in(received.owner(), Death.of(received.raw.headers())));
            boolean retried = received.owner().equals(Headers.text(headers.get(Headers.QUEUE)));
            copy = adding(copy, Map.of(Headers.QUEUE, received.owner(), Headers.DLQ, received.home.deadLetterQueue()));
            copy = retried
                    ? copy
                    : adding(copy, Map.of(Headers.EXCHANGE, death.exchange(), Headers.ROUTING_KEY, death.routingKey()));
        }
        return copy.fits(frameBytes - PARKED_HEADROOM) ? copy : copy.packed();
    }

    /** Most needed first, and the marker before the count, so that a report cut short still replays afresh. */
    private Map<String, Object> report(Received received, String reason, @Nullable Throwable failure, long now) {
        Map<String, Object> report = new LinkedHashMap<>();
        report.put(Headers.DLQ, received.home.deadLetterQueue());
        report.put(Headers.QUEUE, received.home.queue());
        report.put(Headers.REASON, reason);
        report.put(Headers.EXCHANGE, received.exchange);
        report.put(Headers.ROUTING_KEY, received.routingKey);
        report.put(Headers.ATTEMPT, received.attempt());
        report.put(Headers.FAILED_AT, History.format(now));
        report.put(Headers.APPLICATION, instance.application());
        report.put(Headers.HOST, instance.host());
        report.put(Headers.ORIGINAL_EXCHANGE, received.exchange);
        report.put(Headers.ORIGINAL_ROUTING_KEY, received.routingKey);
        report.put(Headers.EXCEPTION, failure == null ? "" : failure.getClass().getName());
        report.put(Headers.EXCEPTION_MESSAGE, failure == null ? "" : Traces.message(failure));
        report.put(Headers.HISTORY, received.history);
        report.put(Headers.STACK_TRACE, failure == null ? "" : Traces.render(failure));
        return report;
    }

    private static Raw adding(Raw message, Map<String, Object> additions) {
        Map<String, Object> headers = new HashMap<>(message.headers());
        headers.putAll(additions);
        return message.withHeaders(headers);
    }

    /** Adds them in order, for as long as they fit. */
    private static Raw adding(Raw message, Map<String, Object> additions, int roomBytes) {
        Map<String, Object> headers = new HashMap<>(message.headers());
        int room = roomBytes;
        for (Map.Entry<String, Object> header : additions.entrySet()) {
            room -= Raw.tableBytes(Map.of(header.getKey(), header.getValue()));
            if (room < 0) {
                break;
            }
            headers.put(header.getKey(), header.getValue());
        }
        return message.withHeaders(headers);
    }

    private Map<String, Object> faithfulHeaders(Received received) {
        Map<String, Object> headers = new HashMap<>(received.trace);
        received.raw.headers().forEach((name, value) -> {
            boolean kept = name.equals(Headers.EXPIRATION) || name.equals(Headers.USER_ID) || name.equals(Headers.CC);
            if (received.isProducers(name) || (kept && received.ours)) {
                headers.put(name, value);
            }
        });
        return keepingUnsendable(received.raw.properties(), headers, user);
    }

    /** Moves into our headers what would expire the copy, route it again, or have it refused. */
    private static Map<String, Object> keepingUnsendable(
            BasicProperties properties, Map<String, Object> headers, String user) {
        if (properties.getExpiration() != null) {
            headers.put(Headers.EXPIRATION, properties.getExpiration());
        }
        if (properties.getUserId() != null && !user.equals(properties.getUserId())) {
            headers.put(Headers.USER_ID, properties.getUserId());
        }
        Object cc = headers.remove("CC");
        if (cc != null) {
            headers.put(Headers.CC, cc);
        }
        return headers;
    }

    private Raw copy(Received received, Map<String, Object> headers) {
        Raw original = received.raw;
        BasicProperties properties = original.properties();
        return new Raw(
                properties
                        .builder()
                        .headers(headers)
                        .deliveryMode(PERSISTENT)
                        .expiration(null)
                        .userId(user.equals(properties.getUserId()) ? user : null)
                        .messageId(received.messageId())
                        .build(),
                original.body());
    }

    /** The copy without a {@code user_id}, for a connection that logs in under another name than its configured one. */
    public static Raw anonymous(Raw copy) {
        Raw noted = adding(copy, Map.of(Headers.USER_ID, copy.properties().getUserId()));
        return new Raw(noted.properties().builder().userId(null).build(), copy.body());
    }

    public static Raw delayedByPlugin(Raw copy, Duration delay) {
        return adding(copy, Map.of(Headers.PLUGIN_DELAY, delay.toMillis()));
    }

    /** A stored message as any user may publish it again. */
    static Raw sendable(Raw stored) {
        Map<String, Object> headers = keepingUnsendable(stored.properties(), new HashMap<>(stored.headers()), "");
        return new Raw(
                stored.properties()
                        .builder()
                        .headers(headers)
                        .expiration(null)
                        .userId(null)
                        .build(),
                stored.body());
    }
}
