package dev.secondwind.ordering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.Channel;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.rig.Link;
import dev.secondwind.support.Calls;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.openqa.selenium.Keys;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

/** Order through restarts, pauses and lost connections, with several instances. */
class KeyOrderFaultsTest extends KeyedTest {

    private final java.util.Queue<String> handled = new ConcurrentLinkedQueue<>();
    private final Set<String> failedOnce = ConcurrentHashMap.newKeySet();

    /** Every seventh place fails once. */
    private void handle(Message message) {
        String text = Calls.text(message);
        if (Integer.parseInt(text.substring(1)) % 7 == 3 && failedOnce.add(text)) {
            throw new IllegalStateException("no luck");
        }
        Threads.sleep(Duration.ofMillis(5));
        handled.add(text);
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void cleanRestartsAndPausesRepeatNothingAndUseUpNoDeliveries(String type) {
        client.declare(queue, Map.of("x-queue-type", "quorum"));
        management.setPolicy(vhost, "limit", ".*", Map.of("delivery-limit", 4));
        sendRounds("abcd", 0, 100);
        Keys keys = new Keys();
        var context = keyed("secondwind.defaults.parallel-keys=2", "spring.rabbitmq.listener.type=" + type)
                .beans(keys)
                .listener(queue, this::handle)
                .start();

        for (int round = 0; round < 12; round++) {
            int before = handled.size();
            await().until(() -> handled.size() > Math.min(before, 399));
            if (round % 3 == 0) {
                keys.queue().pause();
                await().until(() -> client.consumers(queue) == 0);
                keys.queue().resume();
            } else {
                container(context).stop();
                await().until(() -> client.consumers(queue) == 0);
                container(context).start();
            }
        }

        await().until(() -> handled.size() >= 400);
        "abcd".chars().forEach(key -> assertThat(ofKey((char) key, handled)).isEqualTo(inOrder((char) key, 100)));
        assertAllAcked(context, queue, waitingKeys, backlog, dlq);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ordered-by=account", "ordered=true"})
    void oneInstanceIsActiveAndAnotherTakesOverWhenItsLinkIsCut(String setting) {
        client.declare(queue, Map.of("x-queue-type", "quorum"));
        Link link = link();
        Calls first = new Calls(this::handle);
        Calls second = new Calls(this::handle);
        String[] properties = {"secondwind.defaults." + setting, "spring.rabbitmq.listener.simple.concurrency=3"};
        retrying(properties).through(link).listener(queue, first).start();
        await().until(() -> client.consumers(queue) == 1);
        retrying(properties).listener(queue, second).start();

        sendRounds("ab", 0, 60);
        first.awaitCount(30);
        assertThat(second.count()).isZero();
        assertThat(client.consumers(queue)).isEqualTo(1);
        link.refuse();
        link.cut();

        await().until(() -> Set.copyOf(handled).size() == 120);
        assertThat(second.count()).isPositive();
        assertThat(ofKey('a', handled).stream().distinct()).isEqualTo(inOrder('a', 60));
        assertThat(ofKey('b', handled).stream().distinct()).isEqualTo(inOrder('b', 60));
    }

    @Test
    void anInstanceThatHearsNothingStepsBackBeforeTheBrokerNotices() {
        client.declare(queue);
        Link link = link();
        Keys keys = new Keys();
        keyed().through(link).beans(keys).listener(queue, this::handle).start();
        await().until(() -> keys.blocked().isActive());

        link.stall();

        logs.await("steps back");
        assertThat(keys.blocked().isActive()).isFalse();
        link.cut();
        link.restore();
        send("a0");
        await().until(() -> handled.contains("a0"));
    }

    class DeclaresItsQueue {
        @RabbitListener(queuesToDeclare = @org.springframework.amqp.rabbit.annotation.Queue("${test.queue}"))
        public void handle(Message message) {
            handled.add(Calls.text(message));
        }
    }

    @Test
    void aDeletedQueueIsDeclaredAgain() {
        keyed().beans(new DeclaresItsQueue()).start();
        await().until(() -> client.consumers(queue) == 1);

        client.delete(queue);

        await().ignoreExceptions().until(() -> client.consumers(queue) == 1);
        send("a0");
        await().until(() -> handled.contains("a0"));
    }

    class ForgetsItsFirstAck {
        @RabbitListener(queues = "${test.queue}", ackMode = "MANUAL")
        public void handle(Message message, Channel channel) throws IOException {
            handled.add(Calls.text(message));
            if (handled.size() > 1) {
                channel.basicAck(message.getMessageProperties().getDeliveryTag(), false);
            }
        }
    }

    @Test
    void aCallThatNeverEndsIsGivenUpOnceTheBrokerHasTakenItsMessageBack() {
        client.declare(queue);
        send("a0", "a1");
        keyed().beans(new ForgetsItsFirstAck()).start();
        await().until(() -> handled.size() == 1);

        // This ends the session and leaves the container's channel open, as a consumer timeout does.
        client.delete(waitingKeys);

        await().atMost(Duration.ofMinutes(1)).until(() -> handled.size() == 3);
        assertThat(handled).containsExactly("a0", "a0", "a1");
    }

    @Test
    void theNextInstanceCarriesOnWithTheAttemptsAfterACleanStop() {
        client.declare(queue);
        Calls calls = Calls.failingIf(message -> Calls.text(message).equals("a0"));
        var first = keyed("secondwind.defaults.delays=10ms,3s")
                .listener(queue, calls)
                .start();
        send("a0", "a1");
        logs.await("Attempt 2");
        keyed("secondwind.defaults.delays=10ms,3s").listener(queue, calls).start();

        first.close();

        calls.awaitCount(4);
        assertThat(calls.seen()).containsExactly("a01", "a02", "a03", "a11");
    }

    @Test
    void theBreakerSpendsNoAttemptsAndKeepsOrder() {
        client.declare(queue);
        AtomicBoolean down = new AtomicBoolean(true);
        Calls calls = new Calls(message -> {
            if (down.get()) {
                throw new IllegalStateException("no database");
            }
            handled.add(Calls.text(message));
        });
        String keys = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
        sendRounds(keys, 0, 3);
        keyed(
                        "secondwind.defaults.delays=2s,2s",
                        "secondwind.defaults.breaker.enabled=true",
                        "secondwind.defaults.breaker.probe-interval=200ms")
                .listener(queue, calls)
                .start();
        logs.await("Nearly everything fails");

        down.set(false);

        await().until(() -> handled.size() == 3 * keys.length());
        keys.chars().forEach(key -> assertThat(ofKey((char) key, handled)).isEqualTo(inOrder((char) key, 3)));
        assertThat(alerts).isEmpty();
    }

    @Test
    void aMessageThatKeepsEndingItsConsumerIsParkedAndNoOther() {
        client.declare(queue, Map.of("x-queue-type", "quorum", "x-delivery-limit", 4));
        sendRounds("ab", 0, 3);
        Link link = link();
        Keys keys = new Keys();
        keyed("spring.rabbitmq.listener.simple.recovery-interval=100ms")
                .through(link)
                .beans(keys)
                .listener(queue, message -> {
                    if (Calls.text(message).equals("a1")) {
                        link.cut();
                        await().until(() -> !keys.blocked().isActive());
                    }
                    handled.add(Calls.text(message));
                })
                .start();

        await().atMost(Duration.ofMinutes(2)).until(() -> handled.containsAll(List.of("a2", "b2")));
        assertThat(awaitAlert(1).reason()).isEqualTo("crashed");
        assertThat(alerts).allMatch(letter -> Calls.text(letter.message()).equals("a1"));
    }
}
