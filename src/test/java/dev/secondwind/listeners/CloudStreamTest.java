package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.Channel;
import dev.secondwind.BatchFailure;
import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Unchecked;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.messaging.support.ErrorMessage;
import reactor.core.publisher.Flux;

class CloudStreamTest extends ListenerTest {

    private static final String BINDING = "spring.cloud.stream.bindings.work-in-0.";
    private static final String RABBIT = "spring.cloud.stream.rabbit.bindings.work-in-0.consumer.";

    /** The test's queue name serves as the destination. */
    private final String bound = queue + ".g";

    record Order(int id) {}

    final class Work implements Consumer<org.springframework.messaging.Message<String>> {
        volatile boolean mended;

        @Override
        public void accept(org.springframework.messaging.Message<String> message) {
            calls.add(message.getPayload() + message.getHeaders().get(SecondWindHeaders.ATTEMPT));
            failIfPoison(mended ? "" : message.getPayload());
        }
    }

    private App binding(Object function, String... properties) {
        return app("spring.cloud.function.definition=work", BINDING + "destination=" + queue, BINDING + "group=g")
                .properties(properties)
                .bean("work", function)
                .beans((DeadLetterHandler) alerts::add);
    }

    private App withDelays(Object function, String... properties) {
        return binding(function, "secondwind.defaults.delays=50ms,100ms").properties(properties);
    }

    private void send(String... texts) {
        Stream.of(texts).forEach(text -> client.publish(queue, "key", text));
    }

    @Test
    void aBindingWithAGroupNeedsNoConfiguration() {
        start(binding(new Work()));

        send("poison", "fine");

        client.awaitDepth(bound + ".retry.5s", 1);
        awaitCalls(2);
        assertThat(calls).containsExactly("poison1", "fine1");
        assertThat(management.queueNames(vhost)).contains(bound + ".retry.10s", bound + ".retry.20s", bound + ".dlq");
    }

    @ParameterizedTest
    @CsvSource({"simple,3,9", "direct,1,3"})
    void maxAttemptsIsTheCallsForEachDeliveryWhereDelaysAreConfigured(String container, int maxAttempts, int total) {
        start(binding(
                new Work(),
                RABBIT + "container-type=" + container,
                BINDING + "consumer.max-attempts=" + maxAttempts,
                BINDING + "consumer.back-off-initial-interval=1",
                "secondwind.consumers.x.queue=" + bound,
                "secondwind.consumers.x.delays=50ms,100ms"));

        send("poison");

        assertThat(awaitAlert().exception()).isEqualTo("java.lang.IllegalStateException");
        assertThat(calls).hasSize(total).containsOnly("poison1", "poison2", "poison3");
    }

    final class EveryThird implements Consumer<String> {
        private final AtomicInteger counter = new AtomicInteger(1);

        @Override
        public void accept(String text) {
            boolean succeeds = counter.incrementAndGet() % 3 == 0;
            calls.add(text + (succeeds ? " succeeds" : " fails"));
            failIfPoison(succeeds ? "" : "poison");
        }
    }

    @Test
    void anExistingApplicationWithTheBindersDlqBehavesAsBefore() {
        start(binding(
                new EveryThird(),
                BINDING + "destination=dlq-topic",
                BINDING + "group=dlq-group",
                BINDING + "consumer.max-attempts=2",
                RABBIT + "auto-bind-dlq=true"));

        client.publish("dlq-topic", "key", "first");
        client.publish("dlq-topic", "key", "second");
        client.awaitDepth("dlq-topic.dlq-group.dlq", 1);
        management.moveMessages(vhost, "dlq-topic.dlq-group.dlq", "dlq-topic.dlq-group");

        awaitCalls(5);
        assertThat(calls)
                .containsExactly("first fails", "first succeeds", "second fails", "second fails", "second succeeds");
        assertThat(management
                        .queue(vhost, "dlq-topic.dlq-group")
                        .path("arguments")
                        .path("x-dead-letter-exchange")
                        .asString())
                .isEqualTo("DLX");
        assertThat(management.queueNames(vhost)).doesNotContain("dlq-topic.dlq-group.retry.5s");
    }

    @Test
    void theBindersDlqNameAndRoutingKeyKeepTheirMeaning() {
        start(withDelays(
                new Work(),
                RABBIT + "auto-bind-dlq=true",
                RABBIT + "dead-letter-queue-name=failed",
                RABBIT + "dead-letter-routing-key=oops"));
        client.declare("audit");
        client.bind("audit", "DLX", "oops");

        send("poison");

        awaitAlert();
        assertThat(Stream.of("failed", "audit").map(client::take).map(Client::text))
                .containsExactly("poison", "poison");
    }

    @Test
    void requeueRejectedIsACountedRequeue() {
        start(binding(new Work(), RABBIT + "requeue-rejected=true", BINDING + "consumer.max-attempts=1"));

        send("poison");

        awaitAlert();
        assertThat(calls).containsExactly("poison1", "poison2", "poison3", "poison4");
    }

    @Test
    void partitionsKeepTheirOrderShareADlqAndGetTheirOwnMessagesBack() {
        Work work = new Work();
        start(withDelays(
                work,
                RABBIT + "prefix=p.",
                RABBIT + "auto-bind-dlq=true",
                BINDING + "consumer.partitioned=true",
                BINDING + "consumer.instance-count=2",
                BINDING + "consumer.instance-index-list=0,1"));
        client.publish("p." + queue, queue + "-1", "poison");
        client.publish("p." + queue, queue + "-1", "fine");
        assertThat(awaitAlert().queue()).isEqualTo("p." + bound + "-1");
        awaitCalls(4);
        assertThat(calls).containsExactly("poison1", "poison2", "poison3", "fine1");

        management.moveMessages(vhost, "p." + bound + ".dlq", "p." + bound + "-0");

        DeadLetter again = awaitAlerts(2).get(1);
        assertThat(again.queue()).isEqualTo("p." + bound + "-1");
        assertThat(again.history()).hasSize(6);
    }

    @Test
    void aMultiplexedBindingRetriesEachMessageOnItsOwnQueue() {
        start(withDelays(new Work(), BINDING + "destination=a,b", BINDING + "consumer.multiplex=true"));

        client.publish("a", "key", "poisonA");
        client.publish("b", "key", "poisonB");

        assertThat(awaitAlerts(2))
                .extracting(letter -> letter.queue()
                        + text(letter.message())
                        + letter.history().size())
                .containsExactlyInAnyOrder("a.gpoisonA3", "b.gpoisonB3");
    }

    @Test
    void eachBinderKeepsItsRetriesOnItsOwnBroker() {
        String other = newVhost();
        Client there = closeAfter(new Client(rabbit.amqpPort(), other));
        String second = "spring.cloud.stream.bindings.more-in-0.";
        String binders = "spring.cloud.stream.binders.";
        start(withDelays(
                        new Work(),
                        "spring.cloud.function.definition=work;more",
                        BINDING + "binder=one",
                        second + "binder=two",
                        second + "destination=" + queue,
                        second + "group=g",
                        binders + "one.type=rabbit",
                        binders + "one.environment.spring.rabbitmq.virtual-host=" + vhost,
                        binders + "two.type=rabbit",
                        binders + "two.environment.spring.rabbitmq.virtual-host=" + other)
                .bean("more", new Work()));

        send("poisonHere");
        there.publish(queue, "key", "poisonThere");

        awaitAlerts(2);
        assertThat(Client.text(client.take(bound + ".dlq"))).isEqualTo("poisonHere");
        assertThat(Client.text(there.take(bound + ".dlq"))).isEqualTo("poisonThere");
        assertThat(calls).hasSize(6);
    }

    final class Orders implements Consumer<List<Order>> {
        @Override
        public void accept(List<Order> orders) {
            for (int i = 0; i < orders.size(); i++) {
                calls.add("order" + orders.get(i).id());
                if (orders.get(i).id() < 0) {
                    throw BatchFailure.at(i, new IllegalArgumentException("negative"));
                }
            }
        }
    }

    final class OneOrder implements Consumer<Order> {
        @Override
        public void accept(Order order) {
            calls.add("order" + order.id());
        }
    }

    private void sendJson(String... bodies) {
        client.publish(
                queue,
                "key",
                bodies.length,
                i -> Client.persistent().contentType("application/json").build(),
                i -> bodies[i].getBytes(UTF_8));
    }

    @Test
    void aBatchParksWhatItCannotConvertAndRetriesOnlyTheOneThatItNames() {
        start(withDelays(
                new Orders(),
                BINDING + "consumer.batch-mode=true",
                RABBIT + "enable-batching=true",
                RABBIT + "batch-size=5",
                RABBIT + "receive-timeout=300"));

        sendJson("{\"id\":1}", "{oops", "{\"id\":-3}", "{\"id\":4}", "[[");

        assertThat(awaitAlerts(3))
                .extracting(letter -> text(letter.message()) + letter.reason())
                .containsExactlyInAnyOrder("{oopsfatal", "[[fatal", "{\"id\":-3}exhausted");
        assertThat(calls).containsExactly("order1", "order-3", "order4", "order-3", "order-3");
    }

    @Test
    void malformedJsonIsParkedAtOnce() {
        start(withDelays(new OneOrder()));

        sendJson("{oops");

        assertThat(awaitAlert().reason()).isEqualTo("fatal");
        assertThat(calls).isEmpty();
    }

    final class OnError implements Consumer<ErrorMessage> {
        @Override
        public void accept(ErrorMessage error) {
            calls.add("error " + error.getPayload().getCause().getMessage());
        }
    }

    @Test
    void theBindingsErrorHandlerHearsOfTheDeadLetterAndNoLongerSwallowsIt() {
        start(withDelays(new Work(), BINDING + "error-handler-definition=onError")
                .bean("onError", new OnError()));

        send("poison");

        awaitAlert();
        awaitCalls(4);
        assertThat(calls).containsExactly("poison1", "poison2", "poison3", "error poison");
    }

    final class Reactive implements Consumer<Flux<String>> {
        @Override
        public void accept(Flux<String> texts) {
            texts.subscribe(calls::add);
        }
    }

    @Test
    void reactiveFunctionsAndPollableSourcesAreNamedAsLeftAlone() {
        String function = "flux" + queue;
        String binding = "spring.cloud.stream.bindings." + function + "-in-0.";
        start(app(
                        "spring.cloud.function.definition=" + function,
                        binding + "destination=" + queue,
                        binding + "group=g",
                        "spring.cloud.stream.pollable-source=poll" + queue)
                .bean(function, new Reactive()));

        logs.await("alone", "reactive function");
        logs.await("alone", "pollable source");
        send("text");
        awaitCalls(1);
        assertThat(client.exists(bound + ".dlq")).isFalse();
    }

    @Test
    void whereATopicEntryIsAlsoABindingTheBindersDeclarationWins() {
        start(withDelays(new Work(), RABBIT + "auto-bind-dlq=true", "secondwind.consumers.g.topic=" + queue));

        send("poison");

        awaitAlert();
        assertThat(Stream.of(bound, bound + ".dlq")
                        .map(name -> management.queue(vhost, name).path("type").asString()))
                .containsOnly("classic");
        assertThat(logs.messages("PRECONDITION_FAILED")).isEmpty();
    }

    @Test
    void aBindingThatCannotBeCoveredStopsTheStartUp() {
        client.declare(bound + ".retry.5s");

        assertThatThrownBy(() -> start(binding(new Work())))
                .hasStackTraceContaining("exists with x-dead-letter-exchange 'none'");
    }

    final class ManualOrders implements Consumer<org.springframework.messaging.Message<List<Order>>> {
        @Override
        public void accept(org.springframework.messaging.Message<List<Order>> batch) {
            batch.getPayload().forEach(order -> calls.add("order" + order.id()));
            Unchecked.run(() -> batch.getHeaders()
                    .get("amqp_channel", Channel.class)
                    .basicAck(batch.getHeaders().get("amqp_deliveryTag", Long.class), true));
        }
    }

    @Test
    void aFunctionsAckOfItsWholeBatchDoesNotReachWhatWasLeftOut() {
        start(withDelays(
                new ManualOrders(),
                BINDING + "consumer.batch-mode=true",
                RABBIT + "enable-batching=true",
                RABBIT + "batch-size=3",
                RABBIT + "acknowledge-mode=manual"));

        sendJson("{\"id\":1}", "{oops", "{\"id\":3}");

        assertThat(awaitAlert().body()).asString(UTF_8).isEqualTo("{oops");
        assertThat(calls).containsExactly("order1", "order3");
    }

    @Test
    void aBindingThatRetriesThroughItsDlqsTtlKeepsDoingSo() {
        start(binding(
                new EveryThird(),
                BINDING + "consumer.max-attempts=1",
                RABBIT + "auto-bind-dlq=true",
                RABBIT + "republish-to-dlq=false",
                RABBIT + "dlq-ttl=100",
                RABBIT + "dlq-dead-letter-exchange="));

        send("text");

        awaitCalls(2);
        assertThat(calls).containsExactly("text fails", "text succeeds");
    }
}
