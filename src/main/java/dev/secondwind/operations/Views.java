package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.FailedAttempt;
import dev.secondwind.envelope.Fingerprint;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
import java.time.Instant;
import java.util.Date;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A message as operators see it. Everything that leaves here has its secrets masked. */
record Views(Secrets secrets) {

    private static final int PREVIEW_CHARS = 200;
    private static final int MOST_BODY_CHARS = 256 << 10;
    private static final int MOST_HEX_BYTES = 16 << 10;

    static String hex(long id) {
        return HexFormat.of().toHexDigits(id);
    }

    static @Nullable Instant time(Stored message, boolean waiting) {
        return waiting ? message.due() : message.parkedAt();
    }

    Row row(Stored message, long ref, int copies, boolean waiting) {
        byte[] body = Bodies.plain(message.raw());
        String start = new String(body, 0, Math.min(body.length, 4 * PREVIEW_CHARS), UTF_8);
        return new Row(
                hex(ref),
                message.id(),
                copies,
                time(message, waiting),
                message.attempt(),
                Text.line(message.exchange(), 255),
                Text.line(message.routingKey(), 255),
                Text.line(message.reason(), 100),
                hex(message.group()),
                message.exception(),
                exceptionMessage(message),
                Text.line(secrets.mask(start), PREVIEW_CHARS));
    }

    /** Made only of what a view shows, as a short secret could be worked out from a hash of the whole. */
    long ref(Stored message) {
        Raw raw = message.raw();
        Map<String, String> shown = properties(raw);
        raw.headers().forEach((name, value) -> {
            if (!Stored.isShownApart(name) && !Stored.isCounter(name)) {
                shown.put("header " + name, header(name, value));
            }
        });
        return Fingerprint.of(List.of(shown, message.group(), secrets.mask(new String(Bodies.plain(raw), ISO_8859_1))));
    }

    private Map<String, String> properties(Raw raw) {
        Map<String, String> properties = new LinkedHashMap<>();
        Property.values(raw.properties()).forEach((name, value) -> properties.put(name, secrets.mask(text(value))));
        return properties;
    }

    String exceptionMessage(Stored message) {
        return Text.line(secrets.mask(message.exceptionMessage()), 500);
    }

    Detail detail(Stored message, int copies, boolean waiting) {
        Raw raw = message.raw();
        Map<String, String> headers = new TreeMap<>();
        raw.headers().forEach((name, value) -> {
            if (!Stored.isShownApart(name)) {
                headers.put(name, header(name, value));
            }
        });

        byte[] bytes = Bodies.plain(raw);
        String text = Bodies.text(bytes);
        // One character for each byte, so that secrets are also masked in what is nearly text.
        String masked = secrets.mask(text != null ? text : new String(bytes, ISO_8859_1));
        int limit = text != null ? MOST_BODY_CHARS : MOST_HEX_BYTES;
        String shown = masked.substring(0, Math.min(masked.length(), limit));
        boolean truncated = masked.length() > limit;
        boolean json =
                shown.stripLeading().startsWith("{") || shown.stripLeading().startsWith("[");
        return new Detail(
                row(message, ref(message), copies, waiting),
                waiting,
                properties(raw),
                headers,
                text == null ? "hex" : json ? "json" : "text",
                text == null ? HexFormat.of().formatHex(shown.getBytes(ISO_8859_1)) : shown,
                raw.body().length,
                truncated,
                text != null && !truncated && !waiting && !Bodies.isCompressed(raw),
                message.frame(),
                secrets.mask(message.stackTrace()),
                message.history().stream()
                        .map(one -> new FailedAttempt(
                                one.attempt(),
                                one.at(),
                                one.application(),
                                one.host(),
                                one.exception(),
                                secrets.mask(one.message())))
                        .toList());
    }

    private String header(String name, @Nullable Object value) {
        return secrets.isSecret(name) ? Secrets.MASK : secrets.mask(text(value));
    }

    /** Not masked. A table is written so that {@link Secrets#mask} finds its entries, whatever their values hold. */
    static String text(@Nullable Object value) {
        if (value instanceof byte[] bytes) {
            return requireNonNullElse(Bodies.text(bytes), "0x" + HexFormat.of().formatHex(bytes));
        } else if (value instanceof Date time) {
            return time.toInstant().toString();
        } else if (value instanceof List<?> list) {
            return list.stream().map(Views::nested).collect(Collectors.joining(", ", "[", "]"));
        } else if (value instanceof Map<?, ?> table) {
            return table.entrySet().stream()
                    .map(entry -> nested(entry.getKey()) + ": " + nested(entry.getValue()))
                    .sorted()
                    .collect(Collectors.joining(", ", "{", "}"));
        }
        return String.valueOf(value);
    }

    private static String nested(@Nullable Object value) {
        return value instanceof List || value instanceof Map || value instanceof Number
                ? text(value)
                : '"' + text(value).replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
