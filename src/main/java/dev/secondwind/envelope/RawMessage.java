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
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.springframework.util.Assert;

/** A message as it is on the wire. Spring's own {@code Message} does not survive a round trip unchanged. */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and a body is too large to copy.
public record RawMessage(BasicProperties properties, byte[] body) {

    /** The most that the properties other than the headers can take: nine short strings and some numbers. */
    private static final int MOST_PROPERTY_BYTES = 2_400;

    private static final int MOST_NESTING = 100;

    public Map<String, Object> headers() {
        return requireNonNullElse(properties.getHeaders(), Map.of());
    }

    /** How often a quorum queue has had it back from a consumer. */
    long deliveryCount() {
        return Math.max(0, Headers.number(headers().get(Headers.DELIVERY_COUNT)));
    }

    /** Whether it has been through a retry or a dead-letter queue, as opposed to coming from its producer. */
    public boolean hasOurHeaders() {
        Map<String, Object> headers = headers();
        return headers.containsKey(Headers.QUEUE) || headers.containsKey(Headers.PACKED);
    }

    public RawMessage withoutDeliveryCount() {
        Map<String, Object> headers = new HashMap<>(headers());
        return headers.remove(Headers.DELIVERY_COUNT) == null ? this : withHeaders(headers);
    }

    RawMessage withHeaders(Map<String, Object> headers) {
        return new RawMessage(properties.builder().headers(headers).build(), body);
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
    RawMessage packed() {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try {
            new ValueWriter(new DataOutputStream(out)).writeTable(headers());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        int tableLength = out.size();
        out.writeBytes(body);
        return new RawMessage(properties, out.toByteArray()).withHeaders(Map.of(Headers.PACKED, tableLength));
    }

    /** Undoes {@link #packed}. A message that is not packed, or only claims to be, stays as it is. */
    RawMessage unpacked() {
        long tableLength = Headers.number(headers().get(Headers.PACKED));
        if (tableLength < Integer.BYTES || tableLength > body.length) {
            return this;
        }
        try {
            checkLengths(ByteBuffer.wrap(body, 0, (int) tableLength), true, 0);
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(body, 0, (int) tableLength));
            Map<String, Object> headers = new HashMap<>(new ValueReader(in).readTable());
            if (in.available() > 0) {
                return this;
            }
            headers.putAll(headers());
            headers.remove(Headers.PACKED);
            return new RawMessage(properties, Arrays.copyOfRange(body, (int) tableLength, body.length))
                    .withHeaders(headers);
        } catch (IOException | RuntimeException e) {
            return this;
        }
    }

    /** The client's reader trusts its input: it allocates any length that a value claims, and recurses without limit. */
    private static void checkLengths(ByteBuffer outer, boolean table, int depth) {
        Assert.isTrue(depth <= MOST_NESTING, "nested too deeply");
        ByteBuffer in = take(outer, outer.getInt());
        while (in.hasRemaining()) {
            if (table) {
                take(in, Byte.toUnsignedInt(in.get()));
            }
            char type = (char) in.get();
            switch (type) {
                case 'F', 'A' -> checkLengths(in, type == 'F', depth + 1);
                case 'S', 'x' -> take(in, in.getInt());
                case 'l', 'd', 'T' -> take(in, 8);
                case 'D' -> take(in, 5);
                case 'I', 'f' -> take(in, 4);
                case 's' -> take(in, 2);
                case 'b', 't' -> take(in, 1);
                default -> Assert.isTrue(type == 'V', "not a type that the client writes");
            }
        }
    }

    private static ByteBuffer take(ByteBuffer in, int length) {
        ByteBuffer taken = in.slice(in.position(), length);
        in.position(in.position() + length);
        return taken;
    }
}
