package dev.secondwind.envelope;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Envelope;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * How far the handlers got with a message in the error queue.
 *
 * @param handled the bean names of those that are done
 * @param rounds how often one of the others has failed
 */
public record AlertProgress(Set<String> handled, int rounds) {

    private static final int HEADROOM = 1_024;

    /** Leaves a delivery to spare under a limit of 4. */
    private static final int MANY_DELIVERIES = 3;

    public static boolean isNearDeliveryLimit(Envelope envelope, RawMessage alert) {
        return envelope.isRedeliver() && Headers.number(alert.headers().get(Headers.DELIVERY_COUNT)) >= MANY_DELIVERIES;
    }

    public static AlertProgress of(Envelope envelope, RawMessage alert) {
        // What the broker dead-letters comes through a named exchange, with whatever headers its producer chose.
        Map<String, Object> headers =
                envelope.getExchange().isEmpty() ? alert.unpacked().headers() : Map.of();
        String handled = requireNonNullElse(Headers.text(headers.get(Headers.HANDLED)), "");
        long rounds = Headers.number(headers.get(Headers.HANDLER_ROUNDS));
        return new AlertProgress(
                handled.lines().collect(Collectors.toSet()), (int) Math.max(0, Math.min(rounds, 1_000_000)));
    }

    /** The alert with this progress, ready to go to the back of its queue. It keeps the broker's reason. */
    public RawMessage stamp(RawMessage alert, int frameBytes) {
        RawMessage raw = alert.unpacked();
        Map<String, Object> headers = new HashMap<>(raw.headers());
        headers.remove("CC");
        headers.remove(Headers.DELIVERY_COUNT);
        headers.put(Headers.HANDLED, String.join("\n", handled));
        headers.put(Headers.HANDLER_ROUNDS, rounds);
        RawMessage stamped = new RawMessage(
                raw.properties()
                        .builder()
                        .headers(headers)
                        .userId(null)
                        .expiration(null)
                        .build(),
                raw.body());
        return frameBytes == 0 || stamped.fits(frameBytes - HEADROOM) ? stamped : stamped.packed();
    }
}
