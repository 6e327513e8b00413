package dev.secondwind.envelope;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.AMQP.BasicProperties;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes the copies of a delivery that go to a delay queue, the dead-letter queue and the error queue.
 *
 * @param user the broker user that publishes them, whose {@code user_id} may stay
 * @param frameBytes the size of the one frame that holds all properties
 */
public record DeliveryCopier(ApplicationInstance instance, String user, int frameBytes) {

    /** What readers negotiate unless told otherwise. A larger header frame would close their connection. */
    private static final int USUAL_FRAME_BYTES = 131_072;

    /** For the {@code x-death} that the broker adds on the way back from a delay queue. */
    private static final int RETRY_HEADROOM = 4_096;

    /** For the delivery counters, and for the headers that the broker adds if it takes a dead letter out. */
    private static final int PARKED_HEADROOM = 2_560;

    private static final int PERSISTENT = 2;

    /** Those of our headers that go from one copy to the next. */
    private static final Set<String> KEPT = Set.of(Headers.EXPIRATION, Headers.USER_ID, Headers.CC, Headers.ORDER);

    public DeliveryCopier {
        frameBytes = frameBytes == 0 ? USUAL_FRAME_BYTES : Math.min(frameBytes, USUAL_FRAME_BYTES);
    }

    /** A dead letter, and the copy of it that alerts the application. */
    public record Parked(RawMessage letter, RawMessage alert) {}

    /** The copy that is to come back, or null if its headers leave no room for ours. */
    public @Nullable RawMessage retry(ReceivedMessage received, NextDelivery resend) {
        Map<String, Object> headers = faithfulHeaders(received);
        headers.put(Headers.QUEUE, received.ownQueues.queue());
        headers.put(Headers.ATTEMPT, resend.attempt());
        headers.put(Headers.EXCHANGE, received.exchange);
        headers.put(Headers.ROUTING_KEY, received.routingKey);
        headers.put(Headers.HISTORY, received.history);
        headers.put(Headers.SINCE, received.firstDeliveredAt);
        headers.put(Headers.DUE, resend.due());
        String frame = received.frame();
        if (!frame.isEmpty()) {
            headers.put(Headers.FRAME, frame);
        }
        if (received.ageCountsFrom != received.firstDeliveredAt) {
            headers.put(Headers.BORN, received.ageCountsFrom);
        }
        if (resend.hopping()) {
            headers.put(Headers.NOT_BEFORE, resend.due());
        }
        if (resend.suspect()) {
            headers.put(Headers.SUSPECT, 1);
        }
        RawMessage copy = copy(received, headers);
        return copy.fits(frameBytes - RETRY_HEADROOM) ? copy : null;
    }

    /** Where room is short, the dead letter gives up our report to stay faithful; the alert always has the report. */
    public Parked park(ReceivedMessage received, String reason, @Nullable Throwable failure, long now) {
        return park(received, reason, failure, now, null);
    }

    /** @param key where the queue's messages have their key, if it keeps order for each */
    public Parked park(
            ReceivedMessage received, String reason, @Nullable Throwable failure, long now, @Nullable KeyLocation key) {
        RawMessage bare = copy(received, faithfulHeaders(received));
        String order = key == null ? null : ParkingOrder.stamp(received, key, now);
        Map<String, Object> report = report(received, reason, failure, now, order);
        RawMessage whole = adding(bare, report);
        if (whole.fits(frameBytes - RETRY_HEADROOM)) {
            return new Parked(whole, whole);
        }
        RawMessage packed = bare.packed();
        RawMessage alert = adding(packed, report, frameBytes / 2 - packed.frameBytes());
        int room = frameBytes - PARKED_HEADROOM - bare.frameBytes();
        return new Parked(room < 0 ? alert : adding(bare, report, room), alert);
    }

    /** A dead letter as it was, to be passed on without being handled. */
    public RawMessage unchanged(ReceivedMessage received) {
        Map<String, Object> headers = new HashMap<>(received.raw.headers());
        headers.keySet().removeIf(Headers::isBookkeeping);
        RawMessage copy = copy(received, keepingUnsendable(received.raw.properties(), headers, user));
        if (received.arrival() == ReceivedMessage.Arrival.STRAY && !headers.containsKey(Headers.DLQ)) {
            // The broker parked it, and its x-death was all that told its queue and where it first came from.
            XDeathEntry death =
                    requireNonNull(XDeathEntry.in(received.owner(), XDeathEntry.of(received.raw.headers())));
            boolean retried = received.owner().equals(Headers.text(headers.get(Headers.QUEUE)));
            copy = adding(
                    copy, Map.of(Headers.QUEUE, received.owner(), Headers.DLQ, received.ownQueues.deadLetterQueue()));
            copy = retried
                    ? copy
                    : adding(copy, Map.of(Headers.EXCHANGE, death.exchange(), Headers.ROUTING_KEY, death.routingKey()));
        }
        return copy.fits(frameBytes - PARKED_HEADROOM) ? copy : copy.packed();
    }

    /** Most needed first, and the marker before the count, so that a report cut short still replays afresh. */
    private Map<String, Object> report(
            ReceivedMessage received, String reason, @Nullable Throwable failure, long now, @Nullable String order) {
        Map<String, Object> report = new LinkedHashMap<>();
        report.put(Headers.DLQ, received.ownQueues.deadLetterQueue());
        report.put(Headers.QUEUE, received.ownQueues.queue());
        report.put(Headers.REASON, reason);
        report.put(Headers.EXCHANGE, received.exchange);
        report.put(Headers.ROUTING_KEY, received.routingKey);
        report.put(Headers.ATTEMPT, received.attempt());
        if (order != null) {
            report.put(Headers.ORDER, order);
        }
        report.put(Headers.FAILED_AT, FailureHistory.format(now));
        report.put(Headers.APPLICATION, instance.application());
        report.put(Headers.HOST, instance.host());
        report.put(Headers.ORIGINAL_EXCHANGE, received.exchange);
        report.put(Headers.ORIGINAL_ROUTING_KEY, received.routingKey);
        report.put(Headers.EXCEPTION, failure == null ? "" : failure.getClass().getName());
        report.put(Headers.EXCEPTION_MESSAGE, failure == null ? "" : StackTraces.message(failure));
        report.put(Headers.HISTORY, received.history);
        report.put(Headers.STACK_TRACE, failure == null ? "" : StackTraces.render(failure));
        return report;
    }

    private static RawMessage adding(RawMessage message, Map<String, Object> additions) {
        Map<String, Object> headers = new HashMap<>(message.headers());
        headers.putAll(additions);
        return message.withHeaders(headers);
    }

    /** Adds them in order, for as long as they fit. */
    private static RawMessage adding(RawMessage message, Map<String, Object> additions, int roomBytes) {
        Map<String, Object> headers = new HashMap<>(message.headers());
        int room = roomBytes;
        for (Map.Entry<String, Object> header : additions.entrySet()) {
            room -= RawMessage.tableBytes(Map.of(header.getKey(), header.getValue()));
            if (room < 0) {
                break;
            }
            headers.put(header.getKey(), header.getValue());
        }
        return message.withHeaders(headers);
    }

    private Map<String, Object> faithfulHeaders(ReceivedMessage received) {
        Map<String, Object> headers = new HashMap<>(received.trace);
        received.raw.headers().forEach((name, value) -> {
            if (received.isProducers(name) || (KEPT.contains(name) && received.headersAreOurs)) {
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

    private RawMessage copy(ReceivedMessage received, Map<String, Object> headers) {
        RawMessage original = received.raw;
        BasicProperties properties = original.properties();
        return new RawMessage(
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
    public static RawMessage anonymous(RawMessage copy) {
        RawMessage noted =
                adding(copy, Map.of(Headers.USER_ID, copy.properties().getUserId()));
        return new RawMessage(noted.properties().builder().userId(null).build(), copy.body());
    }

    public static RawMessage delayedByPlugin(RawMessage copy, Duration delay) {
        return adding(copy, Map.of(Headers.PLUGIN_DELAY, delay.toMillis()));
    }

    /** A dead letter as this user may put it into its queue again. */
    static RawMessage parkedAgain(RawMessage letter, String user, int frameBytes) {
        Object death = letter.headers().get(Headers.DEATH);
        RawMessage kept = death == null ? letter : adding(letter, Map.of(Headers.KEPT_DEATH, death));
        BasicProperties properties = kept.properties();
        RawMessage copy =
                user.equals(properties.getUserId()) && properties.getExpiration() == null ? kept : sendable(kept);
        int usable = frameBytes == 0 ? USUAL_FRAME_BYTES : Math.min(frameBytes, USUAL_FRAME_BYTES);
        return copy.fits(usable - PARKED_HEADROOM) ? copy : copy.packed();
    }

    /** A stored message as any user may publish it again. */
    public static RawMessage sendable(RawMessage stored) {
        Map<String, Object> headers = keepingUnsendable(stored.properties(), new HashMap<>(stored.headers()), "");
        return new RawMessage(
                stored.properties()
                        .builder()
                        .headers(headers)
                        .expiration(null)
                        .userId(null)
                        .build(),
                stored.body());
    }
}
