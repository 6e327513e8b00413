package dev.secondwind.envelope;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetter;
import java.time.Instant;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

/** The console, the handlers and retention read one reason and one date from a dead letter. */
class StoredTest {

    private static final Instant NOW = Instant.parse("2027-01-10T00:00:00Z");
    private static final Instant EARLY = NOW.minusSeconds(9_000);
    private static final Instant LATE = NOW.minusSeconds(60);

    @Property
    void allReadersAgreeAndRetentionChangesNoReason(@ForAll("letters") Map<String, Object> headers) {
        RawMessage raw = raw(headers);
        StoredMessage shown = new StoredMessage(raw);
        Instant retained = DeadLetterAge.parkedAt(raw);

        if (shown.owner() == null || shown.owner().equals("q")) {
            DeadLetter alert = DeadLetterMapper.read("q", raw, NOW);
            assertThat(List.of(alert.reason(), alert.exceptionMessage(), alert.failedAt()))
                    .containsExactly(
                            shown.reason(),
                            shown.exceptionMessage(),
                            shown.parkedAt() == null ? NOW : shown.parkedAt());
        }
        if (retained != null) {
            assertThat(retained).isBetween(shown.parkedAt(), shown.parkedAt().plusSeconds(1));
        }
        boolean dated = retained != null && retained.isBefore(NOW);
        StoredMessage copy = new StoredMessage(DeadLetterAge.dated(raw, dated ? retained : NOW));
        assertThat(copy.reason()).isEqualTo(shown.reason());
        assertThat(copy.owner()).isEqualTo(shown.owner());
        assertThat(copy.parkedAt()).isEqualTo(dated ? shown.parkedAt() : NOW);
    }

    @Test
    void theLatestDeathInTheConsumersQueueIsTheReason() {
        assertReads(deaths(death("q", "expired", LATE), death("q", "rejected", EARLY)), "broker:expired");
        assertReads(deaths(death("q.wait", "expired", LATE), death("q", "rejected", EARLY)), "broker:rejected");
    }

    @Test
    void aRetryThatTheBrokerParkedIsNotReadByAnOlderReport() {
        Map<String, Object> headers = deaths(death("q", "expired", LATE), death("q.retry.1s", "maxlen", EARLY));
        headers.putAll(Map.of(Headers.QUEUE, "q", Headers.DUE, 1L, Headers.EXCEPTION_MESSAGE, "long ago"));

        assertReads(headers, "broker:expired");
    }

    @Test
    void aHandlerHearsOfItsOwnQueueWhereTheMessageDiedElsewhereBefore() {
        RawMessage raw = raw(deaths(death("q", "expired", LATE), death("upstream", "rejected", EARLY)));

        assertThat(DeadLetterMapper.read("q", raw, NOW))
                .extracting(DeadLetter::queue, DeadLetter::reason)
                .containsExactly("q", "broker:expired");
    }

    @Test
    void retentionDoesNotCountFromWhenAMessageWasSent() {
        RawMessage springs = new RawMessage(
                new BasicProperties.Builder()
                        .timestamp(Date.from(EARLY))
                        .headers(Map.of(Headers.EXCEPTION_MESSAGE, "no luck"))
                        .build(),
                new byte[0]);

        assertThat(DeadLetterAge.parkedAt(springs)).isNull();
        assertThat(new StoredMessage(springs).parkedAt()).isEqualTo(EARLY);
    }

    @Test
    void aStoredVerdictNamesTheApplicationsLine() {
        String trace = """
                dev.secondwind.Verdict: no stock
                \tat dev.secondwind.Verdict.deadLetter(Verdict.java:45)
                \tat shop.Till.ring(Till.java:7)""";

        assertThat(new StoredMessage(
                                raw(Map.of(Headers.EXCEPTION, "dev.secondwind.Verdict", Headers.STACK_TRACE, trace)))
                        .frame())
                .isEqualTo("shop.Till.ring(Till.java:7)");
    }

    @Provide
    Arbitrary<Map<String, Object>> letters() {
        Arbitrary<Instant> times = Arbitraries.of(EARLY, LATE, Instant.EPOCH, NOW.plusSeconds(90_000));
        Arbitrary<List<Map<String, Object>>> deaths = Combinators.combine(
                        Arbitraries.of("q", "q.wait", "other"), Arbitraries.of("expired", "rejected", "maxlen"), times)
                .as(StoredTest::death)
                .list()
                .ofMaxSize(3);
        return Combinators.combine(deaths, times)
                .flatAs((entries, at) -> Arbitraries.subsetOf(Map.<String, Object>of(
                                        Headers.DEATH, entries,
                                        Headers.FAILED_AT, at.toString(),
                                        Headers.QUEUE, "q",
                                        Headers.DLQ, "q.dlq",
                                        Headers.DUE, 1L,
                                        Headers.REASON, "exhausted",
                                        Headers.EXCEPTION_MESSAGE, "no luck",
                                        Headers.STACK_TRACE, "a.B: no luck")
                                .entrySet()
                                .stream()
                                .sorted(Map.Entry.comparingByKey())
                                .toList())
                        .map(chosen -> {
                            Map<String, Object> headers = new HashMap<>();
                            chosen.forEach(header -> headers.put(header.getKey(), header.getValue()));
                            return headers;
                        }));
    }

    private static void assertReads(Map<String, Object> headers, String reason) {
        StoredMessage stored = new StoredMessage(raw(headers));
        assertThat(List.of(stored.owner(), stored.reason(), stored.parkedAt())).containsExactly("q", reason, LATE);
    }

    private static Map<String, Object> deaths(Map<String, Object> latest, Map<String, Object> earlier) {
        return new HashMap<>(Map.of(Headers.DEATH, List.of(latest, earlier)));
    }

    private static Map<String, Object> death(String queue, String reason, Instant at) {
        return Map.of("queue", queue, "reason", reason, "time", Date.from(at));
    }

    private static RawMessage raw(Map<String, Object> headers) {
        return new RawMessage(new BasicProperties.Builder().headers(headers).build(), new byte[0]);
    }
}
