package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.impl.LongStringHelper;
import dev.secondwind.DeadLetter;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

/** Whatever a producer puts in the headers, a message can be read, copied and parked. */
class GarbageHeadersTest {

    private static final int FRAME = 131_072;
    private static final long NOW = 1_000_000;
    private static final byte[] BODY = "body".getBytes(UTF_8);
    private static final OwnQueues HOME = new OwnQueues("q", "q.dlq", "sibling"::equals);
    private static final DeliveryCopier COPIER =
            new DeliveryCopier(new ApplicationInstance("app", "host"), "user", FRAME);

    private final Throwable failure = new IllegalStateException("no luck");

    @Provide
    Arbitrary<Map<String, Object>> headers() {
        Arbitrary<Object> words = Arbitraries.of(
                        "q", "q.dlq", "sibling", "", "2", "-1", "\n\t", "9".repeat(18), "x".repeat(64_000))
                .map(LongStringHelper::asLongString);
        Arbitrary<Object> plain = Arbitraries.oneOf(
                        words,
                        words,
                        Arbitraries.of(
                                0,
                                2,
                                -1,
                                Integer.MAX_VALUE,
                                Long.MAX_VALUE,
                                Long.MIN_VALUE,
                                (short) 3,
                                (byte) 4,
                                1.5,
                                2.5f,
                                true,
                                BigDecimal.TEN,
                                Date.from(Instant.EPOCH),
                                new byte[] {1}))
                .injectNull(0.05);
        Arbitrary<Object> deaths = Arbitraries.maps(
                        Arbitraries.of("queue", "reason", "exchange", "routing-keys", "time"), plain)
                .ofMaxSize(4)
                .list()
                .ofMaxSize(2)
                .map(list -> list);
        Arbitrary<String> names = Arbitraries.of(
                Headers.ATTEMPT,
                Headers.QUEUE,
                Headers.DLQ,
                Headers.HISTORY,
                Headers.EXCHANGE,
                Headers.ROUTING_KEY,
                Headers.SINCE,
                Headers.EXPIRATION,
                Headers.PACKED,
                Headers.FAILED_AT,
                Headers.HANDLED,
                Headers.HANDLER_ROUNDS,
                Headers.DEATH,
                Headers.DELIVERY_COUNT,
                Headers.EXCEPTION_MESSAGE,
                "CC",
                "own");
        return Arbitraries.maps(names, Arbitraries.oneOf(plain, plain, deaths))
                .ofMaxSize(14)
                .filter(headers -> raw(headers).frameBytes() <= FRAME);
    }

    private static RawMessage raw(Map<String, Object> headers) {
        return new RawMessage(new BasicProperties.Builder().headers(headers).build(), BODY);
    }

    private static ReceivedMessage receive(RawMessage raw) {
        return new ReceivedMessage(HOME, new Envelope(1, false, "", "q"), raw, NOW);
    }

    /** Makes byte arrays comparable, at any depth. */
    private static Object typed(Object value) {
        if (value instanceof Map<?, ?> table) {
            Map<Object, Object> comparable = new HashMap<>();
            table.forEach((name, inner) -> comparable.put(name, typed(inner)));
            return comparable;
        }
        if (value instanceof List<?> list) {
            return list.stream().map(GarbageHeadersTest::typed).toList();
        }
        return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
    }

    private static void assertFaithful(RawMessage copy, Map<String, Object> original) {
        assertThat(copy.frameBytes()).isLessThanOrEqualTo(FRAME);
        assertThat(copy.headers()).doesNotContainKeys("CC", Headers.DEATH);
        assertThat(copy.unpacked().body()).isEqualTo(BODY);
        assertThat(typed(copy.unpacked().headers().get("own"))).isEqualTo(typed(original.get("own")));
    }

    @Property(tries = 500)
    void everyCopyFitsAFrameAndKeepsWhatTheProducerSent(@ForAll("headers") Map<String, Object> headers) {
        ReceivedMessage received = receive(raw(headers));
        assertThat(received.listenersProperties().getHeaders()).containsEntry(Headers.ATTEMPT, received.attempt());
        assertFaithful(COPIER.unchanged(received), headers);
        received.recordFailure(COPIER.instance(), failure, NOW);

        RawMessage retry = COPIER.retry(received, new NextDelivery(received.attempt() + 1, NOW, false, false));
        DeliveryCopier.Parked parked = COPIER.park(received, "exhausted", failure, NOW);

        if (retry != null) {
            assertFaithful(retry, headers);
            assertThat(receive(retry).arrival()).isEqualTo(ReceivedMessage.Arrival.RETRY);
            assertThat(receive(retry).attempt()).isEqualTo(received.attempt() + 1);
        }
        assertFaithful(parked.letter(), headers);
        assertFaithful(parked.alert(), headers);
        assertThat(receive(parked.letter()).attempt()).isOne();
        DeadLetter alert = DeadLetterMapper.read("q", parked.alert(), Instant.EPOCH);
        assertThat(List.of(alert.queue(), alert.reason())).containsExactly("q", "exhausted");
    }

    @Property
    void anyMessageInTheErrorQueueCanBeReadAndPutBack(@ForAll("headers") Map<String, Object> headers) {
        AlertProgress progress = new AlertProgress(Set.of("pager", "refund"), 3);

        RawMessage again = progress.stamp(raw(headers), FRAME);

        assertThat(again.frameBytes()).isLessThanOrEqualTo(FRAME);
        assertThat(AlertProgress.of(new Envelope(1, false, "", "q"), again)).isEqualTo(progress);
        assertThat(List.of(raw(headers), again))
                .allMatch(alert -> Arrays.equals(
                        DeadLetterMapper.read("q", alert, Instant.EPOCH).body(), BODY));
    }

    @Property
    void packingIsUndoneExactly(@ForAll("headers") Map<String, Object> generated) {
        Map<String, Object> headers = new HashMap<>(generated);
        headers.remove(Headers.PACKED);

        RawMessage unpacked = raw(headers).packed().unpacked();

        assertThat(unpacked.body()).isEqualTo(BODY);
        assertThat(typed(unpacked.headers())).isEqualTo(typed(headers));
    }

    @Test
    void aPackedTableThatClaimsGigabytesStaysPacked() {
        assertStaysPacked(ByteBuffer.allocate(10)
                .putInt(6)
                .put((byte) 0)
                .put((byte) 'x')
                .putInt(Integer.MAX_VALUE - 1)
                .array());
    }

    @Test
    void aPackedTableThatNestsWithoutEndStaysPacked() {
        ByteBuffer table = ByteBuffer.allocate(4 + 6 * 100_000);
        while (table.putInt(table.remaining() - 4).hasRemaining()) {
            table.put((byte) 0).put((byte) 'F');
        }
        assertStaysPacked(table.array());
    }

    private static void assertStaysPacked(byte[] table) {
        RawMessage forged =
                new RawMessage(raw(Map.of(Headers.PACKED, table.length)).properties(), table);

        assertThat(forged.unpacked()).isSameAs(forged);
    }
}
