package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.GetResponse;
import com.rabbitmq.client.impl.LongStringHelper;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.DeadLetterPage.Group;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.FailedAttempt;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.search.AmqpProperty;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecoverer;
import org.springframework.context.ConfigurableApplicationContext;

/** Looking at dead letters, and taking them out as a file. */
class SearchTest extends OperatorTest {

    @Test
    void pagesCoverEveryMessageOnceFromAnyInstanceAndLookingChangesNothing() {
        fill(6_000);
        List<DeadLetterOperations> instances = List.of(operations(onlooker()), operations(onlooker()));
        List<String> seen = new ArrayList<>();
        String next = null;
        do {
            DeadLetterPage page = instances.get(seen.size() == 1_000 ? 1 : 0).search(queue, Selection.ALL, 1_000, next);
            page.messages().forEach(row -> seen.add(row.id()));
            assertThat(page.total()).isEqualTo(6_000);
            assertThat(page.timeline().stream()
                            .mapToLong(DeadLetterPage.Step::count)
                            .sum())
                    .isEqualTo(6_000);
            next = page.next();
        } while (next != null);

        Instant start = Instant.ofEpochSecond(1_700_000_000L);
        assertThat(search(instances.get(0), new Selection(null, null, null, start.plusSeconds(5), start.plusSeconds(7)))
                        .messages())
                .extracting(Row::id)
                .containsExactly("m5", "m6");
        assertThat(seen).isEqualTo(ids(6_000));
        assertSameIds(drain(dlq), ids(6_000));
    }

    @Test
    void ourOwnDeadLettersSurviveFiftySearchesAndShowEverythingButSecrets() {
        DeadLetterOperations operations =
                operations(consumer("secondwind.defaults.delays=0s", "secondwind.dead-letters.secrets=iban"));
        String body = "{\"customer\":\"Zoë\",\"auth\":{\"password\":\"hunter2\"},\"IBAN\":\"DE0012\"}";
        client.publish(
                "",
                queue,
                Client.persistent()
                        .messageId("order-7")
                        .correlationId("cart-9")
                        .headers(Map.of(
                                "tenant",
                                "acme",
                                "Authorization",
                                "Bearer abc123",
                                "nested",
                                Map.of("api-key", "k-1, k-2")))
                        .build(),
                body.getBytes(UTF_8));
        client.awaitDepth(dlq, 1);

        for (int round = 0; round < 4; round++) {
            assertThat(List.of(
                            "ORDER-7",
                            "cart-9",
                            "acme",
                            "tenant",
                            "zoË",
                            "still broken",
                            "IllegalState",
                            "Listener.on"))
                    .allSatisfy(text -> assertThat(search(operations, Selection.containing(text))
                                    .total())
                            .as(text)
                            .isOne());
            assertThat(List.of("hunter", "abc123", "DE00", "k-2", "\"password\":\"h"))
                    .allSatisfy(text -> assertThat(search(operations, Selection.containing(text))
                                    .total())
                            .as(text)
                            .isZero());
        }

        Detail detail = operations.message(queue, "order-7");
        assertThat(detail.toString() + search(operations, Selection.ALL))
                .doesNotContain("hunter2", "abc123", "DE0012", "k-1", "k-2");
        assertThat(detail.body()).isEqualTo(body.replace("hunter2", "******").replace("DE0012", "******"));
        assertThat(detail.properties()).containsEntry("correlation_id", "cart-9");
        assertThat(detail.frame()).contains("OperatorTest$Listener.on");
        assertThat(detail.history()).extracting(FailedAttempt::attempt).containsExactly(1, 2);
        assertThatThrownBy(() -> operations.search(dlq, Selection.ALL, 1, null))
                .isInstanceOf(NoSuchElementException.class);
    }

    @Test
    void whatSpringAndTheBrokerParkedIsGroupedAndReplayedWithItsFirstRoutingKey() {
        client.declare(dlq, Map.of("x-queue-type", "classic"));
        client.declare(queue, Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", dlq));
        client.bind(queue, "amq.topic", "order.*");
        client.publish("amq.topic", "order.rejected", Client.persistent().build(), new byte[] {0, (byte) 0xff});
        client.call(channel -> {
            channel.basicReject(
                    await().until(() -> channel.basicGet(queue, false), Objects::nonNull)
                            .getEnvelope()
                            .getDeliveryTag(),
                    false);
            return true;
        });
        listener.broken = false;
        ConfigurableApplicationContext context = app().beans(listener).start();
        MessageProperties properties = new MessageProperties();
        properties.setReceivedExchange("amq.topic");
        properties.setReceivedRoutingKey("order.thrown");
        var recoverer =
                new RepublishMessageRecoverer(context.getBean(RabbitTemplate.class), "", dlq).includeStackTrace(true);
        Exception failure = new ListenerExecutionFailedException(
                "Listener threw", catchThrowable(() -> BigDecimal.ONE.divide(BigDecimal.ZERO)));
        Stream.of(1, 2).forEach(twin -> recoverer.recover(new Message("same".getBytes(UTF_8), properties), failure));
        client.awaitDepth(dlq, 3);
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);

        List<Group> groups = search(operations, Selection.ALL).groups();
        assertThat(groups)
                .extracting(group -> group.count() + " " + group.exception() + group.reason())
                .containsExactly("2 java.lang.ArithmeticException", "1 broker:rejected");
        assertThat(groups.get(0).frame()).contains("SearchTest.lambda$whatSpring");
        Row binary = search(operations, Selection.ofGroup(groups.get(1).id()))
                .messages()
                .get(0);
        assertThat(operations.message(queue, binary.ref()).body()).isEqualTo("00ff");

        assertEnded(run(operations, REPLAY_ALL.withRate(100)), State.DONE, 3);
        await().until(() -> listener.messages.size() == 3);
        assertThat(listener.messages)
                .extracting(message -> message.getMessageProperties().getReceivedRoutingKey())
                .containsExactlyInAnyOrder("order.rejected", "order.thrown", "order.thrown");
    }

    @Test
    void inASharedQueueEachConsumerSeesAndReplaysOnlyItsOwn() {
        String sibling = unique("q");
        client.declare(sibling);
        DeadLetterOperations operations = operations(
                consumer("secondwind.defaults.dead-letter-queue=" + dlq).listener(sibling, message -> {
                    throw new IllegalStateException("not mine");
                }));
        client.publish(queue, "own");
        client.publish(sibling, "sibling's");
        client.publish(dlq, "nobody's");
        client.awaitDepth(dlq, 3);
        listener.broken = false;

        DeadLetterPage page = search(operations, Selection.ALL);
        assertThat(page.messages()).extracting(Row::preview).containsExactlyInAnyOrder("own", "nobody's");
        assertThat(page.others()).isOne();
        DeadLetterJob job = run(operations, REPLAY_ALL);
        assertEnded(job, State.DONE, 1);
        assertThat(job.message()).contains("do not name their queue");
        await().until(() -> listener.calls.equals(List.of("own#1", "own#1")));
        assertThat(client.depth(dlq)).isEqualTo(2);
    }

    @Test
    void anExportImportsWithoutLossAndABadLineAddsNothing() {
        fill(0);
        Map<String, Object> headers = new HashMap<>(Map.of(
                "text",
                "é\n",
                "int",
                1,
                "long",
                Long.MAX_VALUE,
                "small",
                List.of((byte) 1, (short) 2, 1.5f, 0.1, true),
                "price",
                new BigDecimal("1.50"),
                "when",
                Date.from(Instant.ofEpochSecond(9)),
                "password",
                "hunter2",
                "table",
                Map.of("bytes", new byte[] {-1}),
                "broken",
                LongStringHelper.asLongString(new byte[] {-2})));
        headers.put("nothing", null);
        BasicProperties properties = Client.persistent()
                .messageId("=1+1")
                .priority(3)
                .userId(Rabbit.USER)
                .headers(headers)
                .timestamp(Date.from(Instant.ofEpochSecond(5)))
                .build();
        byte[] body = {0, -1, 2};
        client.publish("", dlq, properties, body);
        DeadLetterOperations operations = operations(onlooker());
        String ref = search(operations, Selection.ALL).messages().get(0).ref();
        ByteArrayOutputStream lines = new ByteArrayOutputStream();
        ByteArrayOutputStream csv = new ByteArrayOutputStream();
        operations.exportJsonLines(queue, Selection.ALL, lines, "ada");
        operations.exportCsv(queue, Selection.ALL, csv);
        GetResponse before = client.take(dlq);

        byte[] spoilt = (lines.toString(UTF_8) + "{\"body\":1}\n").getBytes(UTF_8);
        assertThatThrownBy(() -> operations.importJsonLines(queue, new ByteArrayInputStream(spoilt), "ada"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("Line 2");
        assertEnded(
                operations.importJsonLines(queue, new ByteArrayInputStream(lines.toByteArray()), "ada"), State.DONE, 1);

        assertThat(search(operations, Selection.ALL).messages())
                .extracting(row -> row.ref() + row.copies())
                .containsExactly(ref + 1);
        GetResponse after = client.take(dlq);
        assertThat(after.getBody()).isEqualTo(body);
        assertThat(lasting(after))
                .usingRecursiveComparison()
                .withStrictTypeChecking()
                .isEqualTo(lasting(before));
        assertThat(csv.toString(UTF_8)).contains("\r\n\"'=1+1\",");
    }

    @Test
    void anEditKeepsMaskedSecretsAndTheAuditRecordKeepsTheOriginalOverARestart() {
        ConfigurableApplicationContext first = consumer().start();
        DeadLetterOperations operations = first.getBean(DeadLetterOperations.class);
        client.publish(
                "",
                queue,
                Client.persistent().messageId("m").build(),
                "{\"sum\":-1,\"token\":\"t0p\"}".getBytes(UTF_8));
        client.awaitDepth(dlq, 1);
        listener.broken = false;
        String edited = operations.message(queue, "m").body().replace("-1", "1");

        DeadLetterJob job =
                run(operations, Request.of(Action.REPLAY, Selection.ofIds("m")).withBody(edited));
        await().until(() -> listener.calls.contains("{\"sum\":1,\"token\":\"t0p\"}#1"));
        first.close();

        DeadLetterOperations restarted = operations(onlooker());
        assertThat(restarted.jobs()).containsExactly(job);
        assertThat(List.of(job.by(), job.what(), job.done())).isEqualTo(List.of("ada", "ids m, edited", 1L));
        assertThat(restarted.original(job.id()).body()).isEqualTo("{\"sum\":-1,\"token\":\"******\"}");
    }

    private static List<Object> lasting(GetResponse message) {
        StoredMessage stored = new StoredMessage(new RawMessage(message.getProps(), message.getBody()));
        return List.of(AmqpProperty.values(message.getProps()), OperatorCopier.lastingHeaders(stored));
    }
}
