package dev.secondwind.envelope;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.impl.Frame;
import com.rabbitmq.client.impl.ValueReader;
import com.rabbitmq.client.impl.ValueWriter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** A message as it is on the wire. Spring's own {@code Message} does not survive a round trip unchanged. */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and a body is too large to copy.
public record Raw(BasicProperties properties, byte[] body) {

    /** The most that the properties other than the headers can take: nine short strings and some numbers. */
    private static final int MOST_PROPERTY_BYTES = 2_400;

    public Map<String, Object> headers() {
        return requireNonNullElse(properties.getHeaders(), Map.of());
    }

    Raw withHeaders(Map<String, Object> headers) {
        return new Raw(properties.builder().headers(headers).build(), body);
    }

    /** Whether the properties fit in so many bytes of a frame. */
    boolean fits(int bytes) {
        return tableBytes(headers()) + MOST_PROPERTY_BYTES <= bytes || frameBytes() <= bytes;
    }

    int frameBytes() {
        try {
            return properties.toFrame(1, body.length).size();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static int tableBytes(Map<String, Object> table) {
        try {
            return (int) Frame.tableSize(table);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Moves all headers to the front of the body, as an AMQP table, for when they leave no room in a frame. */
    Raw packed() {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try {
            new ValueWriter(new DataOutputStream(out)).writeTable(headers());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        int tableLength = out.size();
        out.writeBytes(body);
        return new Raw(properties, out.toByteArray()).withHeaders(Map.of(Headers.PACKED, tableLength));
    }

    /** Undoes {@link #packed}. A message that is not packed, or only claims to be, stays as it is. */
    Raw unpacked() {
        long tableLength = Headers.number(headers().get(Headers.PACKED));
        if (tableLength < Integer.BYTES || tableLength > body.length) {
            return this;
        }
        try {
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(body, 0, (int) tableLength));
            Map<String, Object> headers = new HashMap<>(new ValueReader(in).readTable());
            if (in.available() > 0) {
                return this;
            }
            headers.putAll(headers());
            headers.remove(Headers.PACKED);
            return new Raw(properties, Arrays.copyOfRange(body, (int) tableLength, body.length)).withHeaders(headers);
        } catch (IOException | RuntimeException e) {
            return this;
        }
    }
}
