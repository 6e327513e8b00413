package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.BatchFailure;
import dev.secondwind.DeadLetter;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.Client;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.batch.SimpleBatchingStrategy;
import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;

class BatchTest extends ListenerTest {

    private static final String[] BATCHES = {
        "spring.rabbitmq.listener.simple.consumer-batch-enabled=true",
        "spring.rabbitmq.listener.simple.batch-size=5",
        "spring.rabbitmq.listener.simple.receive-timeout=300ms"
    };

    record Order(int id) {}

    class Orders {
        @RabbitListener(queues = "${test.queue}")
        void on(List<Order> orders) {
            for (int i = 0; i < orders.size(); i++) {
                calls.add("order" + orders.get(i).id());
                if (orders.get(i).id() < 0) {
                    throw BatchFailure.at(i, new IllegalArgumentException("negative"));
                }
            }
        }
    }

    class Messages {
        private final Consumer<List<String>> work;

        Messages(Consumer<List<String>> work) {
            this.work = work;
        }

        @RabbitListener(queues = "${test.queue}")
        void on(List<Message> messages) {
            work.accept(messages.stream().map(BatchTest.this::note).toList());
        }
    }

    private void publishJson(String... bodies) {
        Stream.of(bodies)
                .forEach(body -> client.publish(
                        "",
                        queue,
                        Client.persistent().contentType("application/json").build(),
                        body.getBytes(UTF_8)));
    }

    @Test
    void oneMalformedMessageIsParkedAndTheOtherFourAreHandled() {
        publishJson("{\"id\":1}", "{\"id\":2}", "{oops", "{\"id\":4}", "{\"id\":5}");
        start(application(BATCHES).beans(new JacksonJsonMessageConverter(), new Orders()));

        DeadLetter letter = awaitAlert();
        assertThat(letter.body()).asString(UTF_8).isEqualTo("{oops");
        assertThat(letter.reason()).isEqualTo("fatal");
        awaitCalls(4);
        assertThat(calls).containsExactly("order1", "order2", "order4", "order5");
        assertSettled(1);
    }

    @Test
    void anIndexCountsOnlyWhatTheListenerWasGivenAndThoseAfterItGetTheirTurn() {
        publishJson("{oops", "{\"id\":1}", "{\"id\":-2}", "{\"id\":3}", "{\"id\":4}");
        start(application(BATCHES).beans(new JacksonJsonMessageConverter(), new Orders()));

        assertThat(awaitAlerts(2)).extracting(letter -> text(letter.message())).containsExactly("{oops", "{\"id\":-2}");
        assertThat(calls).containsExactly("order1", "order-2", "order3", "order4", "order-2", "order-2");
        assertSettled(2);
    }

    @Test
    void aBatchThatThrowsAdvancesEachMessagesOwnCount() {
        client.publish(
                "",
                queue,
                Client.persistent()
                        .headers(Map.of(SecondWindHeaders.QUEUE, queue, SecondWindHeaders.ATTEMPT, 3))
                        .build(),
                "old".getBytes(UTF_8));
        publish("new");
        start(new Messages(texts -> failIfPoison("poison")), BATCHES);

        awaitAlerts(2);
        assertThat(calls).containsExactly("old3", "new1", "new2", "new3");
        assertSettled(2);
    }

    @Test
    void onlyTheNamedMessagesAreRetried() {
        publish("a", "poisonB", "c", "poisonD", "e");
        start(
                new Messages(texts -> {
                    Map<Integer, Throwable> failed = new HashMap<>();
                    IntStream.range(0, texts.size())
                            .filter(i -> texts.get(i).startsWith("poison"))
                            .forEach(i -> failed.put(i, new IOException(texts.get(i))));
                    throw BatchFailure.only(failed);
                }),
                BATCHES);

        assertThat(awaitAlerts(2))
                .allSatisfy(letter -> assertThat(letter.exceptionMessage()).isEqualTo(text(letter.message())));
        assertThat(calls)
                .containsExactlyInAnyOrder(
                        "a1", "c1", "e1", "poisonB1", "poisonB2", "poisonB3", "poisonD1", "poisonD2", "poisonD3");
        assertSettled(2);
    }

    @Test
    void anIndexOutsideTheBatchFailsAllOfIt() {
        publish("a", "b");
        start(
                new Messages(texts -> {
                    throw BatchFailure.at(7, new IOException());
                }),
                BATCHES);

        awaitAlerts(2);
        assertSettled(2);
    }

    class AsyncBatches {
        @RabbitListener(queues = "${test.queue}")
        CompletableFuture<Void> on(List<Message> messages) {
            List<String> texts = messages.stream().map(BatchTest::text).toList();
            return CompletableFuture.runAsync(() -> {
                for (int i = 0; i < texts.size(); i++) {
                    if (note(messages.get(i)).equals("poison")) {
                        throw BatchFailure.at(i, new IOException("async"));
                    }
                }
            });
        }
    }

    @Test
    void anAsyncBatchCanNameTheOneThatFailed() {
        publish("a", "poison", "c");
        start(new AsyncBatches(), BATCHES);

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("async");
        assertThat(calls).containsExactlyInAnyOrder("a1", "poison1", "c1", "poison2", "poison3");
        assertSettled(1);
    }

    class AsyncParts {
        @RabbitListener(queues = "${test.queue}")
        CompletableFuture<Void> on(Message message) {
            return CompletableFuture.runAsync(() -> failIfPoison(note(message)));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aProducersBatchIsRetriedWholeAndAMalformedOneIsParked(boolean async) {
        start(
                async
                        ? application().beans(new AsyncParts())
                        : application().listener(queue, message -> failIfPoison(note(message))));
        SimpleBatchingStrategy batching = new SimpleBatchingStrategy(3, 10_000, 10_000);
        Stream.of("a", "poison").forEach(text -> batching.addToBatch("", queue, new Message(text.getBytes(UTF_8))));
        Message batch = requireNonNull(batching.addToBatch("", queue, new Message("c".getBytes(UTF_8))))
                .message();
        BasicProperties properties = Client.persistent()
                .headers(new HashMap<>(batch.getMessageProperties().getHeaders()))
                .build();

        client.publish("", queue, properties, batch.getBody());
        assertThat(awaitAlert().body()).isEqualTo(batch.getBody());
        client.publish("", queue, properties, new byte[] {0, 0, 9, 9, 1});

        assertThat(awaitAlerts(2).get(1).reason()).isEqualTo("fatal");
        assertThat(calls).containsExactly("a1", "poison1", "a2", "poison2", "a3", "poison3");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConvertersPassingFailureCostsNoMessage(boolean covered) {
        AtomicBoolean failed = new AtomicBoolean();
        JacksonJsonMessageConverter flaky = new JacksonJsonMessageConverter() {
            @Override
            public Object fromMessage(Message message) {
                failIfPoison(failed.getAndSet(true) ? "" : "poison");
                return super.fromMessage(message);
            }
        };
        publishJson("{\"id\":1}", "{\"id\":2}");
        start(application(BATCHES)
                .properties("secondwind.defaults.enabled=" + covered)
                .beans(flaky, new Orders()));

        awaitCalls(2);
        assertThat(calls).containsExactlyInAnyOrder("order1", "order2");
    }
}
