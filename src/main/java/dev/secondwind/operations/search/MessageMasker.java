package dev.secondwind.operations.search;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.envelope.Fingerprint;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.search.MessageField.Form;
import dev.secondwind.operations.search.MessageField.Kind;
import dev.secondwind.operations.search.MessageField.Searchable;
import java.nio.charset.Charset;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns a message into what operators see. Everything that leaves here has its secrets masked. */
public final class MessageMasker {

    /** A fresh copy differs in these properties, and must have the ref of its original. */
    private static final Set<String> CHANGED_BY_A_COPY = Set.of("delivery_mode", "expiration", "user_id");

    private static final String FRAME = "\n\tat ";

    private static final int MAX_NAMES = 1_000;

    /** What follows from a header's name alone. */
    private record HeaderName(boolean apart, boolean standard, boolean counter, boolean secret, boolean lasting) {}

    private final Secrets secrets;

    /** Judging a name costs more than masking its value, and messages repeat a few. */
    private final Map<String, HeaderName> names = new ConcurrentHashMap<>();

    public MessageMasker(Secrets secrets) {
        this.secrets = secrets;
    }

    public Secrets secrets() {
        return secrets;
    }

    static @Nullable Instant time(StoredMessage message, boolean waiting) {
        return waiting ? message.due() : message.parkedAt();
    }

    public long ref(StoredMessage message) {
        return masked(message, false).ref();
    }

    public Detail detail(StoredMessage message, int copies, boolean waiting) {
        return masked(message, waiting).detail(copies, waiting);
    }

    /** The order of the fields is that in which a search reports its matches. */
    public MaskedMessage masked(StoredMessage message, boolean waiting) {
        FieldList fields = new FieldList();
        RawMessage raw = message.raw();
        AmqpProperty.values(raw.properties())
                .forEach((name, value) -> fields.add(
                        Kind.PROPERTY,
                        value instanceof String ? Searchable.ALL : Searchable.ONLY_BY_NAME,
                        name,
                        secrets.mask(text(value)),
                        !CHANGED_BY_A_COPY.contains(name)));
        addBody(raw, fields);
        raw.headers().forEach((name, value) -> addHeader(name, value, fields));
        addTrace(secrets.mask(message.stackTrace()), fields);
        // Line by line, as a quote that one attempt's message leaves open would pair with one in the next.
        String[] attempts = message.historyText().split("\n");
        Arrays.setAll(attempts, i -> secrets.mask(attempts[i]));
        fields.add(Kind.HISTORY, Searchable.ALL, "history", String.join("\n", attempts), true);
        addFacts(message, fields);
        long group = message.group();
        return new MaskedMessage(fields.hash + group, MaskedMessage.nanos(time(message, waiting)), group, fields.all);
    }

    private void addBody(RawMessage raw, FieldList fields) {
        byte[] bytes = MessageBodies.plain(raw);
        String text = MessageBodies.text(bytes);
        Charset utf16 = text == null ? MessageBodies.utf16(bytes) : null;
        String body = secrets.mask(text != null ? text : new String(bytes, requireNonNullElse(utf16, UTF_8)));
        fields.add(Kind.BODY, Searchable.ALL, "body", body, true);
        if (text == null) {
            // Latin-1 has one character for each byte, so that secrets are also masked in what is nearly text.
            byte[] masked = utf16 != null
                    ? body.getBytes(utf16)
                    : secrets.mask(new String(bytes, ISO_8859_1)).getBytes(ISO_8859_1);
            int shown = Math.min(masked.length, MaskedMessage.MAX_HEX_BYTES + 1);
            fields.fact(Searchable.NONE, MaskedMessage.HEX, HexFormat.of().formatHex(masked, 0, shown));
            fields.hash += Fingerprint.of(masked);
        }
        fields.fact(Searchable.NONE, MaskedMessage.BODY_BYTES, String.valueOf(raw.body().length));
        if (MessageBodies.isCompressed(raw)) {
            fields.fact(Searchable.NONE, MaskedMessage.COMPRESSED, "");
        }
    }

    private void addHeader(String name, @Nullable Object value, FieldList fields) {
        HeaderName is = names.get(name);
        if (is == null) {
            is = new HeaderName(
                    StoredMessage.isShownApart(name),
                    StoredMessage.isStandard(name),
                    StoredMessage.isCounter(name),
                    secrets.isSecret(name),
                    !StoredMessage.changesInACopy(name));
            if (names.size() < MAX_NAMES) {
                names.put(name, is);
            }
        }
        if (is.apart()) {
            return;
        }
        Searchable searchable = is.counter()
                ? Searchable.NONE
                : is.standard() && (value instanceof Number || value instanceof List)
                        ? Searchable.NO_NUMBERS
                        : Searchable.ALL;
        fields.add(Kind.HEADER, searchable, name, is.secret() ? Secrets.MASK : secrets.mask(text(value)), is.lasting());
        if (!is.standard()) {
            fields.add(Kind.HEADER_NAME, Searchable.ALL, name, name, false);
        }
    }

    /** The frames apart from the rest, as many messages have the same ones, and their numbers are line numbers. */
    private static void addTrace(String trace, FieldList fields) {
        for (int start = 0, end; start < trace.length(); start = end) {
            boolean frames = trace.startsWith(FRAME, start);
            end = frames ? start : trace.indexOf(FRAME, start);
            while (frames && (trace.startsWith(FRAME, end) || trace.startsWith("\n\t... ", end))) {
                end = trace.indexOf('\n', end + 1);
            }
            end = end < 0 ? trace.length() : end;
            fields.add(
                    Kind.TRACE,
                    frames ? Searchable.NO_NUMBERS : Searchable.ALL,
                    "stack trace",
                    trace.substring(start, end),
                    true);
        }
    }

    private void addFacts(StoredMessage message, FieldList fields) {
        String id = message.id();
        if (id != null) {
            fields.fact(Searchable.ONLY_BY_NAME, MaskedMessage.ID, id);
        }
        fields.fact(Searchable.ONLY_BY_NAME, MaskedMessage.ATTEMPT, String.valueOf(message.attempt()));
        fields.fact(Searchable.ONLY_BY_NAME, MaskedMessage.EXCHANGE, line(message.exchange(), 255));
        fields.fact(Searchable.ONLY_BY_NAME, MaskedMessage.ROUTING_KEY, line(message.routingKey(), 255));
        fields.fact(Searchable.ONLY_BY_NAME, MaskedMessage.REASON, line(message.reason(), 100));
        fields.fact(Searchable.ONLY_BY_NAME, MaskedMessage.EXCEPTION, message.exception());
        fields.fact(Searchable.NONE, MaskedMessage.EXCEPTION_MESSAGE, line(message.exceptionMessage(), 500));
        fields.fact(Searchable.NONE, MaskedMessage.FRAME, message.frame());
    }

    private String line(String text, int limit) {
        return SafeText.line(secrets.mask(text), limit);
    }

    private static final class FieldList {
        final List<MessageField> all = new ArrayList<>(48);
        long hash;

        void fact(Searchable searchable, String name, String text) {
            add(Kind.FACT, searchable, name, text, false);
        }

        /** @param lasting whether it tells this message from others, also once it is stored again */
        void add(Kind kind, Searchable searchable, String name, String text, boolean lasting) {
            MessageField field = new MessageField(kind, searchable, Form.SHOWN, name, text.getBytes(UTF_8));
            all.add(field);
            hash += lasting ? field.hash() : 0;
            if (searchable == Searchable.NONE) {
                return;
            }
            addFolded(field, text);
            String decoded = JsonEscapes.decode(text);
            if (decoded.length() != text.length()) {
                MessageField copy = new MessageField(kind, searchable, Form.DECODED, name, decoded.getBytes(UTF_8));
                all.add(copy);
                addFolded(copy, decoded);
            }
        }

        private void addFolded(MessageField field, String text) {
            if (field.bytes().length != text.length() && TextMatcher.needsFolding(field.bytes())) {
                byte[] folded = TextMatcher.fold(text).getBytes(UTF_8);
                all.add(new MessageField(field.kind(), field.searchable(), Form.FOLDED, field.name(), folded));
            }
        }
    }

    /** Not masked. A table is written so that {@link Secrets#mask} finds its entries, whatever their values hold. */
    static String text(@Nullable Object value) {
        if (value instanceof byte[] bytes) {
            return requireNonNullElse(
                    MessageBodies.text(bytes), "0x" + HexFormat.of().formatHex(bytes));
        } else if (value instanceof Date time) {
            return time.toInstant().toString();
        } else if (value instanceof List<?> list) {
            return list.stream().map(MessageMasker::nested).collect(Collectors.joining(", ", "[", "]"));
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
