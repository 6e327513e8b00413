package dev.secondwind.envelope;

import com.rabbitmq.client.AMQP.BasicProperties;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.MessageProperties;

/**
 * Where and when a message was sent, as its headers say.
 *
 * @param at epoch milliseconds
 */
public record BirthStamp(long at, String application, String host) {

    /** What readers negotiate unless told otherwise, less room for the headers that the broker adds. */
    private static final int MOST_HEADER_BYTES = 131_072 - 4_096;

    private static final long MOST_CLOCK_ERROR = Duration.ofDays(1).toMillis();

    public static BirthStamp now(ApplicationInstance instance) {
        return new BirthStamp(System.currentTimeMillis(), instance.application(), instance.host());
    }

    /** Null unless the message has a believable stamp. */
    public static @Nullable BirthStamp of(Map<String, Object> headers, long now) {
        long at = Headers.number(headers.get(Headers.BORN_AT));
        if (at <= 0 || at > now + MOST_CLOCK_ERROR) {
            return null;
        }
        String application = Headers.text(headers.get(Headers.BORN_APPLICATION));
        String host = Headers.text(headers.get(Headers.BORN_HOST));
        return application == null || host == null ? null : new BirthStamp(at, application, host);
    }

    /** Replaces a stamp that was copied from an incoming message. */
    public void stamp(MessageProperties properties) {
        properties.setHeader(Headers.BORN_AT, at);
        properties.setHeader(Headers.BORN_APPLICATION, application);
        properties.setHeader(Headers.BORN_HOST, host);
    }

    /** The value of the header that holds the producer's business key. */
    public static @Nullable Object businessKey(Map<String, ?> headers) {
        return headers.get(Headers.BUSINESS_KEY);
    }

    public static void setBusinessKey(MessageProperties properties, String key) {
        properties.setHeader(Headers.BUSINESS_KEY, key);
    }

    /** @throws IllegalArgumentException if the properties cannot be encoded, or would break a consumer's connection */
    public static void requireSendable(RawMessage message) {
        int bytes = isPlainlySmall(message) ? 0 : message.frameBytes();
        if (bytes > MOST_HEADER_BYTES) {
            throw new IllegalArgumentException(
                    "its headers take %d bytes, and the limit is %d".formatted(bytes, MOST_HEADER_BYTES));
        }
    }

    /** Spares nearly every message a trial encoding, which costs as much as the rest of its way to the publisher. */
    private static boolean isPlainlySmall(RawMessage message) {
        Map<String, Object> headers = message.headers();
        boolean small = headers.size() <= 32;
        for (Map.Entry<String, Object> header : headers.entrySet()) {
            Object value = header.getValue();
            small &= isShort(header.getKey())
                    && (value instanceof Long
                            || value instanceof Integer
                            || (value instanceof String text && text.length() <= 1_000));
        }
        BasicProperties p = message.properties();
        for (String text : Arrays.asList(
                p.getContentType(),
                p.getContentEncoding(),
                p.getCorrelationId(),
                p.getReplyTo(),
                p.getExpiration(),
                p.getMessageId(),
                p.getType(),
                p.getUserId(),
                p.getAppId(),
                p.getClusterId())) {
            small &= isShort(text);
        }
        return small;
    }

    /** A character takes at most three bytes, and a short string holds 255. */
    private static boolean isShort(@Nullable String text) {
        return text == null || text.length() <= 85;
    }
}
