package dev.secondwind.ordering;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.impl.AMQImpl;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.ordering.sequence.KeyedMessage;
import dev.secondwind.ordering.sequence.WaitingBatch;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** A batch as a message of a side queue. Its headers say what it is, and its body holds each message as AMQP has it. */
final class BatchFormat {

    private static final String TYPE = "secondwind.batch.1";
    private static final String MARKER_TYPE = "secondwind.marker";
    private static final String KEY = "secondwind-key";
    private static final String NUMBER = "secondwind-number";
    private static final String WRITER = "secondwind-writer";
    private static final String INTERRUPTIONS = "secondwind-interruptions";
    private static final String MESSAGES = "secondwind-messages";
    private static final String CHECKSUM = "secondwind-checksum";
    private static final String VERSION = "secondwind-version";
    private static final String SINCE = "secondwind-since";
    private static final String DUE = "secondwind-due";
    private static final String HELD_FOR = "secondwind-held-for";
    private static final String CAUSE = "secondwind-cause";
    private static final String CALLS = "secondwind-calls";
    private static final String REPLAYS = "secondwind-replays-in-front";
    private static final int PERSISTENT = 2;

    private BatchFormat() {}

    static RawMessage write(WaitingBatch batch) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            DataOutputStream out = new DataOutputStream(bytes);
            for (KeyedMessage message : batch.messages()) {
                byte[] body = message.raw().body();
                out.writeUTF(message.exchange());
                out.writeUTF(message.routingKey());
                out.writeBoolean(message.redelivered());
                out.write(message.raw().properties().toFrame(0, body.length).getPayload());
                out.write(body);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        byte[] body = bytes.toByteArray();
        Map<String, Object> headers = new HashMap<>(Map.of(
                KEY, batch.key(),
                NUMBER, batch.number(),
                WRITER, batch.writer(),
                INTERRUPTIONS, batch.interruptions(),
                MESSAGES, batch.messages().size(),
                CHECKSUM, checksum(body)));
        WaitingBatch.Status status = batch.status();
        if (status.version() > 0) {
            headers.putAll(Map.of(
                    VERSION, status.version(),
                    SINCE, status.since(),
                    DUE, status.due(),
                    CAUSE, status.cause(),
                    CALLS, status.calls()));
            if (status.heldFor() != null) {
                headers.put(HELD_FOR, status.heldFor());
                headers.put(REPLAYS, status.replays());
            }
        }
        return message(TYPE, headers, body);
    }

    /**
     * @param interruptions how often the broker has had this copy back
     * @return null for anything that is not a whole batch
     */
    static @Nullable WaitingBatch read(RawMessage stored, int interruptions) {
        Map<String, Object> headers = stored.headers();
        // The client's reader allocates any length that it is told, so it gets only what we wrote.
        if (!TYPE.equals(stored.properties().getType())
                || headers.get(KEY) == null
                || number(headers, CHECKSUM) != checksum(stored.body())) {
            return null;
        }
        List<KeyedMessage> messages = new ArrayList<>();
        try {
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(stored.body()));
            while (in.available() > 0) {
                String exchange = in.readUTF();
                String routingKey = in.readUTF();
                boolean redelivered = in.readBoolean();
                BasicProperties properties = (BasicProperties) AMQImpl.readContentHeaderFrom(in);
                byte[] body = in.readNBytes(Math.toIntExact(properties.getBodySize()));
                messages.add(new KeyedMessage(exchange, routingKey, redelivered, new RawMessage(properties, body)));
            }
        } catch (IOException | RuntimeException e) {
            return null;
        }
        return new WaitingBatch(
                String.valueOf(headers.get(KEY)),
                number(headers, NUMBER),
                number(headers, WRITER),
                (int) number(headers, INTERRUPTIONS) + interruptions,
                new WaitingBatch.Status(
                        number(headers, VERSION),
                        number(headers, SINCE),
                        number(headers, DUE),
                        Objects.toString(headers.get(HELD_FOR), null),
                        Objects.toString(headers.get(CAUSE), ""),
                        (int) number(headers, CALLS),
                        (int) number(headers, REPLAYS)),
                messages);
    }

    /** Published behind all that a side queue holds, it tells its session when that has been read. */
    static RawMessage marker(long session) {
        return message(MARKER_TYPE, Map.of(WRITER, session), new byte[0]);
    }

    /** The session whose marker this is; null for any other message. */
    static @Nullable Long markerOf(RawMessage stored) {
        return MARKER_TYPE.equals(stored.properties().getType()) ? number(stored.headers(), WRITER) : null;
    }

    private static RawMessage message(String type, Map<String, Object> headers, byte[] body) {
        return new RawMessage(
                new BasicProperties.Builder()
                        .type(type)
                        .headers(headers)
                        .deliveryMode(PERSISTENT)
                        .messageId(MessageIds.at(System.currentTimeMillis()))
                        .build(),
                body);
    }

    private static long number(Map<String, Object> headers, String name) {
        return headers.get(name) instanceof Number number ? number.longValue() : 0;
    }

    private static long checksum(byte[] body) {
        CRC32 crc = new CRC32();
        crc.update(body);
        return crc.getValue();
    }
}
