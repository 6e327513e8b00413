package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.LongString;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** 64 bits that tell messages apart. Two CRCs, as the processor computes those at the speed of memory. */
public final class Fingerprint {

    private Fingerprint() {}

    static long of(RawMessage message, Predicate<String> leftOut) {
        BasicProperties properties = message.properties();
        long sum = of(Arrays.asList(
                properties.getMessageId(),
                properties.getCorrelationId(),
                properties.getContentType(),
                properties.getType(),
                properties.getReplyTo(),
                properties.getAppId(),
                properties.getTimestamp(),
                message.body()));
        for (Map.Entry<String, Object> header : message.headers().entrySet()) {
            if (!leftOut.test(header.getKey())) {
                sum += of(header);
            }
        }
        return sum;
    }

    /** Of text, bytes, numbers, and lists and maps of those. */
    public static long of(@Nullable Object value) {
        long hash = 0;
        if (value instanceof byte[] bytes) {
            CRC32 one = new CRC32();
            CRC32C other = new CRC32C();
            one.update(bytes);
            other.update(bytes);
            hash = one.getValue() << 32 | other.getValue();
        } else if (value instanceof LongString text) {
            return of(text.getBytes());
        } else if (value instanceof Map.Entry<?, ?> entry) {
            hash = 31L * entry.getKey().hashCode() + of(entry.getValue());
        } else if (value instanceof Map<?, ?> table) {
            for (Map.Entry<?, ?> entry : table.entrySet()) {
                hash += of(entry);
            }
        } else if (value instanceof List<?> list) {
            for (Object item : list) {
                hash = 31 * hash + of(item);
            }
        } else if (value instanceof Date time) {
            hash = time.toInstant().toEpochMilli();
        } else if (value != null) {
            return of(value.toString().getBytes(UTF_8));
        }
        // A CRC is linear, so sums of unmixed ones would cancel.
        hash = (hash ^ (hash >>> 31)) * 0x9e3779b97f4a7c15L;
        return hash ^ (hash >>> 29);
    }
}
