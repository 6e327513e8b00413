package dev.secondwind.operations.search;

import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.DeadLetterPage.Match;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.envelope.FailureHistory;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.operations.search.MessageField.Form;
import dev.secondwind.operations.search.MessageField.Kind;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is shown of a message, and all that a search looks at. It holds no secret.
 *
 * @param ref made only of what is shown, as a short secret could be worked out from a hash of the whole
 * @param time when it was parked or is due, in {@linkplain #nanos nanoseconds}
 */
public record MaskedMessage(long ref, long time, long group, List<MessageField> fields) {

    // The facts. A search can name the first six.
    static final String ID = "id";
    static final String ATTEMPT = "attempt";
    static final String EXCHANGE = "exchange";
    static final String ROUTING_KEY = "routingKey";
    public static final String REASON = "reason";
    public static final String EXCEPTION = "exception";
    public static final String EXCEPTION_MESSAGE = "exceptionMessage";
    public static final String FRAME = "frame";
    static final String BODY_BYTES = "bodyBytes";
    static final String COMPRESSED = "compressed";

    /** The start of a body that is not text, and a byte more if it goes on. */
    static final String HEX = "hex";

    static final int MAX_HEX_BYTES = 16 << 10;
    public static final long NO_TIME = 0;

    private static final int PREVIEW_CHARS = 200;
    private static final int MAX_BODY_CHARS = 256 << 10;

    /** A ref or a group as operators see it. */
    public static String hex(long id) {
        return HexFormat.of().toHexDigits(id);
    }

    static long nanos(@Nullable Instant time) {
        return time == null ? NO_TIME : time.getEpochSecond() * 1_000_000_000 + time.getNano();
    }

    public static @Nullable Instant instant(long nanos) {
        return nanos == NO_TIME ? null : Instant.ofEpochSecond(0, nanos);
    }

    public @Nullable String id() {
        return optional(ID);
    }

    public String fact(String name) {
        String text = optional(name);
        return text == null ? "" : text;
    }

    /** The fields that are enough for a {@link #row}. */
    public List<MessageField> withoutLongBody() {
        int most = 4 * (PREVIEW_CHARS + 1);
        return fields.stream()
                .map(field -> (field.kind() == Kind.BODY || field.name().equals(HEX)) && field.bytes().length > most
                        ? new MessageField(
                                field.kind(),
                                field.searchable(),
                                field.form(),
                                field.name(),
                                Arrays.copyOf(field.bytes(), most))
                        : field)
                .toList();
    }

    public Row row(int copies, List<Match> matches) {
        return new Row(
                hex(ref),
                id(),
                copies,
                instant(time),
                Integer.parseInt(fact(ATTEMPT)),
                fact(EXCHANGE),
                fact(ROUTING_KEY),
                fact(REASON),
                hex(group),
                fact(EXCEPTION),
                fact(EXCEPTION_MESSAGE),
                SafeText.line(bodyStart(PREVIEW_CHARS), PREVIEW_CHARS),
                matches);
    }

    public Detail detail(int copies, boolean waiting) {
        String hex = optional(HEX);
        String body = hex != null ? hex : bodyStart(MAX_BODY_CHARS);
        int limit = hex != null ? 2 * MAX_HEX_BYTES : MAX_BODY_CHARS;
        boolean truncated = body.length() > limit;
        boolean json =
                body.stripLeading().startsWith("{") || body.stripLeading().startsWith("[");
        return new Detail(
                row(copies, List.of()),
                waiting,
                table(Kind.PROPERTY, new LinkedHashMap<>()),
                table(Kind.HEADER, new TreeMap<>()),
                hex != null ? "hex" : json ? "json" : "text",
                truncated ? body.substring(0, limit) : body,
                Integer.parseInt(fact(BODY_BYTES)),
                truncated,
                hex == null && !truncated && !waiting && optional(COMPRESSED) == null,
                fact(FRAME),
                joined(Kind.TRACE),
                FailureHistory.parse(joined(Kind.HISTORY)));
    }

    /** More than so many characters, unless the body ends first. */
    private String bodyStart(int chars) {
        MessageField body = shown(Kind.BODY).findFirst().orElseThrow();
        return body.text(body.start(), Math.min(body.end(), body.start() + 4 * (chars + 1)));
    }

    private @Nullable String optional(String fact) {
        for (MessageField field : fields) {
            if (field.kind() == Kind.FACT && field.name().equals(fact)) {
                return field.text();
            }
        }
        return null;
    }

    private Map<String, String> table(Kind kind, Map<String, String> table) {
        shown(kind).forEach(field -> table.put(field.name(), field.text()));
        return table;
    }

    private String joined(Kind kind) {
        return shown(kind).map(MessageField::text).collect(Collectors.joining());
    }

    private Stream<MessageField> shown(Kind kind) {
        return fields.stream().filter(field -> field.kind() == kind && field.form() == Form.SHOWN);
    }
}
