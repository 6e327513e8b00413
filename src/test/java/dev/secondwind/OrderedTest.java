package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

/** Consumers that retry in place. */
class OrderedTest extends FailureTest {

    private final Calls calls = Calls.failingIf(message -> Calls.text(message).equals("a"));

    record Exclusive(Calls calls) {
        @RabbitListener(queues = "${test.queue}", exclusive = true)
        void on(Message message) {
            calls.onMessage(message);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void noLaterMessageOvertakesARetry(String type) {
        listen(calls, "secondwind.defaults.ordered=true", "spring.rabbitmq.listener.type=" + type);

        assertRetriesInPlace();
    }

    @Test
    void anExclusiveConsumerIsOrderedByDefault() {
        client.declare(queue);
        retrying().beans(new Exclusive(calls)).start();

        assertRetriesInPlace();
    }

    @Test
    void aSingleActiveConsumerIsOrderedByDefault() {
        client.declare(queue, Map.of("x-single-active-consumer", true));
        retrying().listener(queue, calls).start();

        assertRetriesInPlace();
    }

    @Test
    void aSingleActiveConsumerCanChooseToBeOvertaken() {
        client.declare(queue, Map.of("x-single-active-consumer", true));
        retrying("secondwind.defaults.ordered=false", "secondwind.defaults.delays=1h")
                .listener(queue, calls)
                .start();

        publishBoth();

        await().untilAsserted(() -> assertThat(calls.seen()).containsExactly("a1", "b1"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aShutdownEndsTheWaitAndLeavesTheOrderIntact(String type) {
        var context = listen(
                calls,
                "secondwind.defaults.ordered=true",
                "secondwind.defaults.delays=10m",
                "spring.rabbitmq.listener.type=" + type);
        publishBoth();
        logs.await("Attempt 1", "next in 10m");

        context.close();

        client.awaitDepth(queue, 2);
        assertThat(client.take(queue, 2)).extracting(Client::text).containsExactly("a", "b");
        assertThat(calls.seen()).containsExactly("a1");
        assertThat(client.depth(dlq)).isZero();
    }

    private void publishBoth() {
        client.publish(queue, "a");
        client.publish(queue, "b");
    }

    private void assertRetriesInPlace() {
        publishBoth();

        assertThat(awaitAlert(1).history()).hasSize(3);
        await().untilAsserted(() -> assertThat(calls.seen()).containsExactly("a1", "a2", "a3", "b1"));
        client.awaitDepth(dlq, 1);
        assertThat(client.exists(queue + ".retry.100ms")).isFalse();
        logs.await("retries in place");
    }
}
