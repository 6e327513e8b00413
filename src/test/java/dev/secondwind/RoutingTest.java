package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.util.Assert;

/** Where retries and replays go, and how they are counted. */
class RoutingTest extends FailureTest {

    @ParameterizedTest
    @ValueSource(strings = {"fanout", "topic", "headers"})
    void onlyTheGroupThatFailedSeesTheRetry(String type) {
        Map<String, Calls> groups =
                Map.of(queue + "a", Calls.failing(), queue + "b", Calls.failing(), queue + "c", Calls.succeeding());
        client.declareExchange("events", type);
        App app = retrying();
        groups.forEach((name, calls) -> {
            client.declare(name);
            client.bind(name, "events", "#");
            app.listener(name, calls);
        });
        app.start();

        client.publish("events", "key", "m");

        client.awaitDepth(queue + "a.dlq", 1);
        client.awaitDepth(queue + "b.dlq", 1);
        assertThat(groups.get(queue + "a").seen()).containsExactly("m1", "m2", "m3");
        assertThat(groups.get(queue + "b").seen()).containsExactly("m1", "m2", "m3");
        assertThat(groups.get(queue + "c").seen()).containsExactly("m1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aListenerOnTwoQueuesGetsEachRetryWhereItCameFrom(String type) {
        Calls calls = Calls.failing();
        List<String> queues = List.of(queue + "a", queue + "b");
        queues.forEach(client::declare);
        retrying("spring.rabbitmq.listener.type=" + type)
                .beans(new TwoQueues(calls))
                .start();

        queues.forEach(name -> client.publish(name, name));

        queues.forEach(
                name -> assertThat(Client.text(client.take(name + ".dlq"))).isEqualTo(name));
        assertThat(calls.messages())
                .hasSize(6)
                .allMatch(message -> Calls.text(message)
                        .equals(message.getMessageProperties().getConsumerQueue()));
    }

    record TwoQueues(Calls calls) {
        @RabbitListener(queues = {"${test.queue}a", "${test.queue}b"})
        void on(Message message) {
            calls.onMessage(message);
        }
    }

    @Test
    void theSameQueueNameOnTwoVirtualHostsIsKeptApart() {
        String secondVhost = newVhost();
        Client second = closeAfter(new Client(rabbit.amqpPort(), secondVhost));
        second.declare(queue);
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(secondVhost);
        closeAfter(factory::destroy);
        Calls here = Calls.failing();
        Calls there = Calls.failing();
        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer(factory);
        container.setQueueNames(queue);
        container.setMessageListener(there);
        client.declare(queue);
        retrying().listener(queue, here).beans(container).start();

        client.publish(queue, "here");
        second.publish(queue, "there");

        assertThat(Client.text(client.take(dlq))).isEqualTo("here");
        assertThat(Client.text(second.take(dlq))).isEqualTo("there");
        assertThat(here.seen()).containsExactly("here1", "here2", "here3");
        assertThat(there.seen()).containsExactly("there1", "there2", "there3");
        awaitAlert(2);
    }

    @Test
    void oneDelayQueueServesRepeatedDelays() {
        Calls calls = Calls.failing();
        listen(calls, "secondwind.defaults.delays=100ms,100ms,100ms");

        client.publish(queue, "m");

        client.awaitDepth(dlq, 1);
        assertThat(calls.seen()).containsExactly("m1", "m2", "m3", "m4");
    }

    @Test
    void neitherAShortDelayNorAHealthyMessageWaitsBehindALongDelay() {
        Calls calls = Calls.failingIf(message -> !Calls.text(message).equals("fine"));
        listen(calls, "secondwind.defaults.delays=100ms,1h", "spring.rabbitmq.listener.simple.prefetch=1");
        client.publish(queue, "a");
        client.awaitDepth(queue + ".retry.1h", 1);

        client.publish(queue, "b");
        client.publish(queue, "fine");

        client.awaitDepth(queue + ".retry.1h", 2);
        await().untilAsserted(
                        () -> assertThat(calls.seen()).containsExactlyInAnyOrder("a1", "a2", "b1", "b2", "fine1"));
    }

    @Test
    void eachShovelMoveStartsAFreshScheduleAndKeepsTheHistoryAndTheOrigin() {
        Calls calls = Calls.failing();
        listen(calls);
        client.declareExchange("orders", "topic");
        client.bind(queue, "orders", "#");
        client.publish("orders", "order.paid", "m");

        replay(dlq, queue, 1);
        awaitAlert(2);
        replay(dlq, queue, 1);

        DeadLetter last = awaitAlert(3);
        assertThat(last.history()).extracting(FailedAttempt::attempt).containsExactly(1, 2, 3, 1, 2, 3, 1, 2, 3);
        assertThat(Stream.concat(calls.messages().stream(), Stream.of(last.message()))
                        .map(Message::getMessageProperties))
                .hasSize(10)
                .extracting(seen -> seen.getReceivedExchange() + " " + seen.getReceivedRoutingKey())
                .containsOnly("orders order.paid");
    }

    @Test
    void aDeadLetterShovelledIntoASiblingsQueueIsPassedOnToItsOwn() {
        String sibling = unique("sibling");
        client.declare(sibling);
        client.declare(queue);
        Calls own = Calls.failing();
        Calls siblings = Calls.succeeding();
        retrying("secondwind.defaults.dead-letter-queue=shared")
                .listener(queue, own)
                .listener(sibling, siblings)
                .start();
        client.publish(queue, "m");

        replay("shared", sibling, 1);

        awaitAlert(2);
        assertThat(own.seen()).containsExactly("m1", "m2", "m3", "m1", "m2", "m3");
        assertThat(siblings.seen()).isEmpty();
    }

    @Test
    void headersCopiedOntoAnOutgoingMessageChangeNothingDownstream() {
        String downstream = unique("downstream");
        client.declare(downstream);
        client.declare(queue);
        CompletableFuture<RabbitTemplate> template = new CompletableFuture<>();
        Calls first = new Calls(message -> {
            Assert.state(Calls.attempt(message) == 3, "not yet");
            template.join().send(downstream, message);
        });
        Calls second = Calls.failing();
        template.complete(retrying()
                .listener(queue, first)
                .listener(downstream, second)
                .start()
                .getBean(RabbitTemplate.class));

        client.publish(queue, "m");

        DeadLetter alert = awaitAlert(1);
        assertThat(second.seen()).containsExactly("m1", "m2", "m3");
        assertThat(alert.queue()).isEqualTo(downstream);
        assertThat(alert.history()).hasSize(3);
    }

    @Test
    void aRedeployWithOtherDelaysTakesOverTheWaitingRetries() {
        var old = listen(Calls.failing(), "secondwind.defaults.delays=100ms,3s,3s,3s,3s,3s,3s,3s,3s,3s");
        Calls calls = Calls.failing();
        var next = retrying("secondwind.defaults.delays=100ms", "spring.rabbitmq.listener.simple.auto-startup=false")
                .listener(queue, calls)
                .start();
        client.publish(queue, "m");
        client.awaitDepth(queue + ".retry.3s", 1);

        old.close();
        container(next).start();

        assertThat(awaitAlert(1).reason()).isEqualTo("exhausted");
        assertThat(calls.messages()).singleElement().matches(message -> Calls.attempt(message) >= 3);
    }

    @Test
    void aDeadLetterQueueWhoseTtlSendsMessagesBackStartsNoNewSchedule() {
        client.declare(
                dlq, Map.of("x-message-ttl", 200, "x-dead-letter-exchange", "", "x-dead-letter-routing-key", queue));
        Calls calls = Calls.failing();
        var context = listen(calls);

        client.publish(queue, "m");

        await().until(() -> logs.lines("back by itself").size() >= 3);
        awaitAlert(1);
        assertThat(calls.seen()).containsExactly("m1", "m2", "m3");
        assertThat(alerts).hasSize(1);
        context.close();
        assertThat(Client.text(client.take(queue))).isEqualTo("m");
    }

    @ParameterizedTest
    @ValueSource(strings = {"quorum", "classic"})
    void whatTheBrokerDeadLettersIsReportedAndReplaysAfresh(String type) {
        String group = queue + ".billing";
        Calls calls = Calls.failing();
        var context = retrying(
                        "secondwind.consumers.billing.topic=" + queue,
                        "secondwind.consumers.billing.queue-type=" + type,
                        "spring.rabbitmq.listener.simple.auto-startup=false")
                .listener(group, calls)
                .start();
        client.publish(queue, "order.paid", Client.persistent().expiration("1").build(), "m".getBytes(UTF_8));

        DeadLetter alert = awaitAlert(1);
        assertThat(List.of(alert.queue(), alert.reason())).containsExactly(group, "broker:expired");
        container(context).start();
        replay(group + ".dlq", group, 1);

        assertThat(awaitAlert(2).reason()).isEqualTo("exhausted");
        assertThat(calls.seen()).containsExactly("m1", "m2", "m3");
        assertThat(calls.messages())
                .allMatch(message ->
                        "order.paid".equals(message.getMessageProperties().getReceivedRoutingKey()));
    }

    @Test
    void aRetryThatTheBrokerDeadLettersReplaysAfresh() {
        String group = queue + ".billing";
        Calls calls = Calls.succeeding();
        var context = retrying(
                        "secondwind.consumers.billing.topic=" + queue,
                        "spring.rabbitmq.listener.simple.auto-startup=false")
                .listener(group, calls)
                .start();
        Map<String, Object> thirdAttempt = Map.of(SecondWindHeaders.QUEUE, group, SecondWindHeaders.ATTEMPT, 3);
        client.publish(
                "",
                group,
                Client.persistent().expiration("1").headers(thirdAttempt).build(),
                "m".getBytes(UTF_8));

        replay(group + ".dlq", group, 1);
        container(context).start();

        calls.awaitCount(1);
        assertThat(calls.seen()).containsExactly("m1");
    }

    @Test
    void retriesCanTravelThroughNamedExchanges() {
        String group = queue + ".billing";
        Calls calls = Calls.failing();
        textbook("secondwind.consumers.audit.routing-keys=order.*")
                .listener(group, calls)
                .start();

        client.publish(queue, "order.paid", "m");

        client.awaitDepth(group + ".dlq", 1);
        assertThat(calls.seen()).containsExactly("m1", "m2", "m3");
        assertThat(calls.messages())
                .allMatch(message ->
                        "order.paid".equals(message.getMessageProperties().getReceivedRoutingKey()));
        assertThat(client.depth(queue + ".audit")).isOne();
        assertThat(management
                        .queue(vhost, group + ".retry.100ms")
                        .at("/arguments/x-dead-letter-exchange")
                        .asString())
                .isEqualTo(queue);
    }

    @Test
    void aReturnExchangeThatWouldReachAnotherGroupIsRefused() {
        assertThatThrownBy(textbook("secondwind.consumers.audit.routing-keys=#")::start)
                .rootCause()
                .hasMessageContainingAll(queue + ".audit", "retry.billing", "return-exchange");
    }

    private App textbook(String auditsKeys) {
        return retrying(
                "secondwind.consumers.billing.topic=" + queue,
                "secondwind.consumers.billing.routing-keys=order.*",
                "secondwind.consumers.billing.delay-exchange=delays",
                "secondwind.consumers.billing.return-exchange=" + queue,
                "secondwind.consumers.billing.return-routing-key=retry.<group>",
                "secondwind.consumers.audit.topic=" + queue,
                auditsKeys);
    }
}
