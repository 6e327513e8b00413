package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.AnonymousQueue;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.core.QueueBuilder;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.context.ApplicationContext;

/** What start-up declares, adopts, leaves alone and says. */
class StartUpTest extends FailureTest {

    private final String group = queue + ".billing";
    private final String topic = "secondwind.consumers.billing.topic=" + queue;

    @Test
    void withNoConfigurationTheDefaultRouteExistsWhenStartUpReturns() {
        client.declare(queue);

        app().listener(queue, Calls.succeeding()).start();

        assertThat(List.of(".retry.5s", ".retry.10s", ".retry.20s", ".retry.error", ".dlq"))
                .allMatch(suffix -> client.exists(queue + suffix));
        assertThat(logs.messages("retries after"))
                .containsExactly("'%s': retries after 5s, 10s, 20s, then '%s'".formatted(queue, dlq));
    }

    @Test
    void aGroupIsDeclaredAndBoundThoughNobodyListens() {
        retrying(topic, "secondwind.consumers.billing.routing-keys=order.*, refund.#")
                .start();

        client.publish(queue, "order.paid", "m");
        client.publish(queue, "refund.a.b", "m");

        client.awaitDepth(group, 2);
        assertThatThrownBy(() -> client.publish(queue, "other", "m")).hasMessageContaining("No queue matches");
        logs.await(group, "no listener");
    }

    @Test
    void anEntryForAQueueThatNobodyListensToIsNamed() {
        retrying("secondwind.consumers.legacy.queue=" + queue).start();

        assertThat(logs.messages("secondwind.consumers.legacy.queue", "no listener"))
                .hasSize(1);
    }

    static class Unsuitable {
        @RabbitListener(queues = {"#{temporary.name}", "${test.queue}.auto"})
        void onTemporary(Message message) {}

        @RabbitListener(queues = "${test.queue}.stream")
        void onStream(Message message) {}
    }

    @Test
    void existingQueuesAreAdoptedAndUnsuitableOnesLeftAlone() {
        client.declare(queue, Map.of("x-dead-letter-exchange", "legacy"));
        client.declare(dlq, Map.of("x-queue-type", "classic", "x-max-length", 100));
        client.declare(queue + ".stream", Map.of("x-queue-type", "stream"));
        client.call(channel -> channel.queueDeclare(queue + ".auto", true, false, true, null));
        client.publish(queue, "waiting");
        client.publish(dlq, "old");

        retrying()
                .bean("temporary", new AnonymousQueue())
                .beans(new Unsuitable())
                .listener(queue, Calls.failing())
                .start();

        assertThat(client.take(dlq, 2)).extracting(Client::text).containsExactly("old", "waiting");
        assertThat(management.queueNames(vhost))
                .filteredOn(name -> name.endsWith(".dlq"))
                .containsExactly(dlq);
        logs.await("no longer", "'legacy'");
        logs.await(".stream' alone", "it is a stream");
        logs.await(".auto' alone", "temporary");
    }

    @Test
    void theApplicationsOwnQueueBeanWinsOverOurs() {
        Calls calls = Calls.failing();
        retrying(topic)
                .beans(QueueBuilder.durable(group).maxLength(7).build())
                .listener(group, calls)
                .start();

        client.publish(queue, "key", "m");

        client.awaitDepth(group + ".dlq", 1);
        assertThat(management.queue(vhost, group).at("/arguments/x-max-length").asInt())
                .isEqualTo(7);
        assertThat(logs.lines("PRECONDITION_FAILED")).isEmpty();
    }

    @Test
    void aSettingThatAnExistingQueueCannotHonourStopsStartUp() {
        client.declare(group);
        client.declare(queue + ".retry.100ms", Map.of("x-message-ttl", 7));

        assertThatThrownBy(retrying(topic, "secondwind.consumers.billing.queue-type=classic")::start)
                .rootCause()
                .hasMessageContainingAll(group, "x-queue-type", "quorum", "classic");
        assertThatThrownBy(() -> listen(Calls.succeeding()))
                .rootCause()
                .hasMessageContainingAll(queue + ".retry.100ms", "cannot change");
    }

    @Test
    void aConsumerThatOptsOutIsLeftToSpring() {
        assertLeftToSpring("secondwind.consumers.plain.queue=" + queue, "secondwind.consumers.plain.enabled=false");

        logs.await("alone", "secondwind.consumers.plain.enabled is false");
    }

    @Test
    void aDisabledStarterDoesNothingAtAll() {
        var context = assertLeftToSpring("secondwind.enabled=false", topic, "secondwind.defaults.dealys=5");

        assertThat(context.getBeanDefinitionNames())
                .noneMatch(name -> name.toLowerCase(Locale.ROOT).startsWith("secondwind"));
    }

    private ApplicationContext assertLeftToSpring(String... properties) {
        AtomicInteger failures = new AtomicInteger(1);
        Calls calls = Calls.failingIf(message -> failures.getAndDecrement() > 0);
        var context = listen(calls, properties);

        client.publish(queue, "m");

        calls.awaitCount(2);
        MessageProperties second = calls.messages().get(1).getMessageProperties();
        assertThat(second.getRedelivered()).isTrue();
        assertThat(second.getHeaders()).doesNotContainKey(SecondWindHeaders.ATTEMPT);
        assertThat(management.queueNames(vhost)).containsExactly(queue);
        return context;
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void theApplicationStartsWhileTheBrokerIsDownAndDeclaresOnceItIsUp(String type) {
        Link link = link();
        link.refuse();
        client.declare(queue);
        retrying(topic, "spring.rabbitmq.listener.type=" + type)
                .through(link)
                .listener(group, Calls.failing())
                .listener(queue, Calls.failing())
                .start();
        assertThat(client.exists(group)).isFalse();

        link.restore();

        await().until(() -> client.exists(group) && client.consumers(group) == 1);
        client.publish(queue, "key", "m");
        client.publish(queue, "m");
        awaitAlert(2);
        assertThat(alerts).extracting(DeadLetter::queue).containsExactlyInAnyOrder(group, queue);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDeletedGroupComesBack(boolean duringAnOutage) {
        Link link = link();
        retrying(topic).through(link).listener(group, Calls.failing()).start();
        if (duringAnOutage) {
            link.refuse();
            link.cut();
        }

        client.call(channel -> channel.exchangeDelete(queue));
        Stream.of(group + ".dlq", group).forEach(client::delete);
        link.restore();

        await().until(() -> client.exists(group) && client.consumers(group) == 1);
        client.publish(queue, "key", "m");
        client.awaitDepth(group + ".dlq", 1);
    }

    @Test
    void aUserWhoMayNotDeclareIsToldSoAndCanWorkWithQueuesDeclaredForIt() {
        String user = newUser("^$", "^amq\\.default$", ".*");
        Function<Boolean, App> lockedDown = declare -> retrying(
                        "spring.rabbitmq.username=" + user,
                        "spring.rabbitmq.password=" + user,
                        "secondwind.declare=" + declare)
                .listener(queue, Calls.failing());
        client.declare(queue);
        assertThatThrownBy(lockedDown.apply(true)::start)
                .rootCause()
                .hasMessageContainingAll("configure", "secondwind.declare=false");

        lockedDown.apply(false).start();
        client.publish(queue, "m");

        logs.await(dlq, "does not exist", "x-queue-type=quorum");
        logs.await("Cannot store", "does not exist");
        assertThat(management.queueNames(vhost)).containsExactly(queue);
        Stream.of(dlq, errorQueue).forEach(client::declare);
        Stream.of(100, 200)
                .forEach(ttl -> client.declare(
                        queue + ".retry." + ttl + "ms",
                        Map.of(
                                "x-message-ttl",
                                ttl,
                                "x-dead-letter-exchange",
                                "",
                                "x-dead-letter-routing-key",
                                queue)));
        assertThat(awaitAlert(1).history()).hasSize(3);
    }
}
