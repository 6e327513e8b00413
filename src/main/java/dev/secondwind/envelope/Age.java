package dev.secondwind.envelope;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What retention needs to know about a dead letter. */
public final class Age {

    /** Half of the broker's default delivery limit, past which a look deletes the message. */
    private static final int MANY_LOOKS = 10;

    private static final int FRAME_BYTES = 131_072 - 64;

    private Age() {}

    /** Null if nothing on it says when, as on those of stock Spring. */
    public static @Nullable Instant parkedAt(Raw letter) {
        Map<String, Object> headers = letter.unpacked().headers();
        List<Death> deaths = Death.of(headers);
        // The broker's clock is in whole seconds, and retention is never early.
        Instant byBroker = deaths.isEmpty() || deaths.get(0).at() == null
                ? null
                : requireNonNull(deaths.get(0).at()).plusSeconds(1);
        return Stream.of(
                        byBroker, History.instant(requireNonNullElse(Headers.text(headers.get(Headers.FAILED_AT)), "")))
                .filter(Objects::nonNull)
                .max(Comparator.naturalOrder())
                .orElse(null);
    }

    public static boolean isWornByLooking(Raw letter) {
        return Headers.number(letter.headers().get(Headers.DELIVERY_COUNT)) >= MANY_LOOKS;
    }

    /** A copy that says when it was parked, and whose count of looks starts again. */
    public static Raw dated(Raw letter, Instant at) {
        Raw raw = letter.unpacked();
        Map<String, Object> headers = new HashMap<>(raw.headers());
        headers.remove(Headers.DELIVERY_COUNT);
        headers.put(Headers.FAILED_AT, at.toString());
        if (headers.containsKey(Headers.DEATH)
                && requireNonNullElse(parkedAt(raw.withHeaders(headers)), at).isAfter(at.plusSeconds(1))) {
            headers.remove(Headers.DEATH);
        }
        Raw copy = Copier.sendable(raw.withHeaders(headers));
        return copy.fits(FRAME_BYTES) ? copy : copy.packed();
    }
}
