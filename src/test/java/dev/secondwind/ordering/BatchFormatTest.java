package dev.secondwind.ordering;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.ordering.sequence.KeyedMessage;
import dev.secondwind.ordering.sequence.WaitingBatch;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class BatchFormatTest {

    /** The message "hi" with the id "m1", from the exchange "x" with the key "k", as docs/formats.md lays it out. */
    private static final byte[] STORED = HexFormat.of()
            .parseHex("000178" + "00016b" + "01" + "003c0000" + "0000000000000002" + "0080" + "026d31" + "6869");

    private static final Map<String, Object> HEADERS = Map.ofEntries(
            Map.entry("secondwind-key", "ann"),
            Map.entry("secondwind-number", 7L),
            Map.entry("secondwind-writer", 3L),
            Map.entry("secondwind-interruptions", 1),
            Map.entry("secondwind-messages", 1),
            Map.entry("secondwind-checksum", 208113799L),
            Map.entry("secondwind-version", 9L),
            Map.entry("secondwind-since", 100L),
            Map.entry("secondwind-due", 200L),
            Map.entry("secondwind-cause", "no luck"),
            Map.entry("secondwind-calls", 2),
            Map.entry("secondwind-held-for", "m0"),
            Map.entry("secondwind-replays-in-front", 1));

    private static RawMessage stored(byte[] body) {
        return new RawMessage(
                new BasicProperties.Builder()
                        .type("secondwind.batch.1")
                        .headers(HEADERS)
                        .build(),
                body);
    }

    @Test
    void aStoredBatchOpensWholeAndIsWrittenTheSame() {
        WaitingBatch batch = BatchFormat.read(stored(STORED), 0);

        assertThat(batch)
                .extracting("key", "number", "writer", "interruptions", "status")
                .containsExactly("ann", 7L, 3L, 1, new WaitingBatch.Status(9, 100, 200, "m0", "no luck", 2, 1));
        assertThat(batch.messages())
                .singleElement()
                .extracting("exchange", "routingKey", "redelivered", "raw.properties.messageId", "raw.body")
                .containsExactly("x", "k", true, "m1", "hi".getBytes(UTF_8));
        assertThat(BatchFormat.write(batch).body()).isEqualTo(STORED);
        assertThat(BatchFormat.write(batch).headers()).isEqualTo(HEADERS);
    }

    @Test
    void aChangedBodyIsNoBatch() {
        byte[] changed = STORED.clone();
        changed[changed.length - 1]++;

        assertThat(BatchFormat.read(stored(changed), 0)).isNull();
    }

    @Property(tries = 100)
    void anyBodiesComeBackInOrder(@ForAll @Size(max = 8) List<byte[]> bodies) {
        List<KeyedMessage> messages = bodies.stream()
                .map(body -> new KeyedMessage("", "é", false, new RawMessage(new BasicProperties(), body)))
                .toList();

        RawMessage written = BatchFormat.write(new WaitingBatch("k", 1, 1, 0, WaitingBatch.Status.NONE, messages));

        assertThat(BatchFormat.read(written, 0).messages())
                .map(message -> message.raw().body())
                .containsExactlyElementsOf(bodies);
    }
}
