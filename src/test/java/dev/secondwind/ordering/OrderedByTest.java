package dev.secondwind.ordering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.secondwind.DeadLetter;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.queue.BlockedKeys.BlockedKey;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.support.Calls;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.openqa.selenium.Keys;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.context.ConfigurableApplicationContext;

class OrderedByTest extends KeyedTest {

    /** So that a few thousand followers are more than the instance keeps in hand. */
    private static final String SMALL_WINDOW = "spring.rabbitmq.listener.simple.prefetch=40";

    private final java.util.Queue<String> handled = new ConcurrentLinkedQueue<>();
    private final Set<String> failing = ConcurrentHashMap.newKeySet();
    private final Keys keys = new Keys();
    private final Calls calls = new Calls(message -> {
        if (failing.contains(Calls.text(message))) {
            throw new IllegalStateException("no luck");
        }
        handled.add(Calls.text(message));
    });

    @ParameterizedTest
    @CsvSource({"simple,quorum", "direct,quorum", "simple,classic"})
    void followersWaitUntriedWhileOtherKeysGoOn(String type, String queueType) {
        client.declare(queue, Map.of("x-queue-type", queueType));
        failing.add("a0");
        var context = start("secondwind.defaults.delays=1h", "spring.rabbitmq.listener.type=" + type);

        send("a0", "b0", "a1", "b1", "a2");

        await().until(() -> handled.size() == 2 && keys.blocked().waitingMessages() == 3);
        assertThat(calls.seen()).containsExactly("a01", "b01", "b11");
        assertThat(keys.blocked().list())
                .extracting(BlockedKey::key, BlockedKey::cause)
                .containsExactly(tuple("a", "java.lang.IllegalStateException: no luck"));

        failing.clear();
        assertThat(keys.blocked().release("a", null)).isTrue();

        calls.awaitCount(6);
        assertThat(ofKey('a', calls.seen())).containsExactly("a01", "a02", "a11", "a21");
        await().until(() -> keys.blocked().count() == 0);
        assertAllAcked(context, queue, waitingKeys, backlog, dlq);
    }

    @Test
    void aParkedMessageHasAllItsAttemptsAndItsKeyGoesOn() {
        client.declare(queue);
        failing.add("a0");
        start();

        send("a0", "a1");

        calls.awaitCount(4);
        assertThat(calls.seen()).containsExactly("a01", "a02", "a03", "a11");
        assertThat(awaitAlert(1).history()).hasSize(3);
        assertThat(client.take(dlq).getProps().getMessageId()).isEqualTo("a0");
    }

    @Test
    void aHeldKeyWaitsThroughARestartAndItsReplayGoesFirst() {
        client.declare(queue);
        failing.add("a0");
        var first = start("secondwind.defaults.after-parking= Hold");
        send("a0", "a1", "a2", "b0");
        awaitAlert(1);
        await().until(() -> keys.blocked().list().stream().anyMatch(key -> "a0".equals(key.heldFor())));
        first.close();
        failing.clear();

        start("secondwind.defaults.after-parking=hold");
        send("a3", "b1");
        await().until(() -> handled.contains("b1"));
        assertThat(handled).containsExactly("b0", "b1");
        replay(dlq, queue, 1);

        await().until(() -> handled.size() == 6);
        assertThat(ofKey('a', handled)).isEqualTo(inOrder('a', 4));
    }

    @Test
    void aDeepBacklogSurvivesARestartDelaysNoOtherKeysRetryAndDrainsInOrder() {
        client.declare(queue);
        failing.add("a0");
        sendRounds("a", 0, 12_000);
        var first = start("secondwind.defaults.after-parking=hold", SMALL_WINDOW);
        await().until(() ->
                client.depth(queue) == 0 && alerts.size() == 1 && keys.blocked().waitingMessages() == 11_999);
        assertThat(client.depth(backlog)).isPositive();
        first.close();

        start("secondwind.defaults.after-parking=hold");
        failing.add("b0");
        send("b0");
        assertThat(Calls.text(awaitAlert(2).message())).isEqualTo("b0");
        assertThat(keys.blocked().waitingMessages()).isEqualTo(11_999);
        failing.clear();
        keys.blocked().release("a", "a0");

        await().until(() -> handled.size() >= 11_999);
        assertThat(List.copyOf(handled)).isEqualTo(inOrder('a', 12_000).subList(1, 12_000));
    }

    @Test
    void aPolicyThatExpiresTheBacklogLosesNoFollower() {
        client.declare(queue);
        management.setPolicy(vhost, "ttl", "\\.retry\\.", Map.of("message-ttl", 1_000));
        failing.add("a0");
        sendRounds("a", 0, 6_000);
        start("secondwind.defaults.delays=1h", SMALL_WINDOW);
        await().during(Duration.ofSeconds(4)).until(() -> keys.blocked().waitingMessages() == 6_000);

        failing.clear();
        keys.blocked().release("a", null);

        await().until(() -> handled.size() >= 6_000);
        assertThat(List.copyOf(handled)).isEqualTo(inOrder('a', 6_000));
    }

    @Test
    void aPolicyThatDropsWaitingMessagesIsReported() {
        client.declare(queue);
        failing.addAll(List.of("a0", "b0", "c0", "d0"));
        sendRounds("abcd", 0, 1);
        var first = start("secondwind.defaults.delays=1h");
        await().until(() -> keys.blocked().waitingMessages() == 4);
        first.close();
        management.setPolicy(vhost, "short", "\\.retry\\.keys$", Map.of("max-length", 2, "overflow", "drop-head"));

        await().until(() -> {
            client.publish(
                    "",
                    waitingKeys,
                    Client.persistent().type("secondwind.marker").build(),
                    new byte[0]);
            return client.depth(backlog) >= 4;
        });
        start("secondwind.defaults.delays=1h");

        logs.await("drop-head has pushed waiting messages out of '" + waitingKeys);
        await().until(() -> keys.blocked().waitingMessages() == 4);
    }

    @Test
    void aMistypedKeyIsPointedOut() {
        client.declare(queue);
        start("secondwind.defaults.ordered-by=Account");

        send("a0");

        logs.await("'" + queue + "' has no key at 'Account'", "secondwind.defaults.ordered-by");
    }

    @Test
    void aKeyWhoseBacklogIsPurgedSaysSoAndGoesOn() {
        client.declare(queue);
        failing.add("a0");
        sendRounds("a", 0, 6_000);
        start("secondwind.defaults.delays=1h", SMALL_WINDOW);
        await().until(() ->
                keys.blocked().waitingMessages() == 6_000 && client.depth(queue) == 0 && client.depth(backlog) > 0);
        client.call(channel -> channel.queuePurge(backlog));

        failing.clear();
        keys.blocked().release("a", null);
        send("a6000");

        logs.await("have gone from");
        await().until(() -> handled.contains("a6000"));
        assertThat(handled.stream()
                        .map(text -> Integer.parseInt(text.substring(1)))
                        .distinct()
                        .toList())
                .isSorted();
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void parallelKeysRunAtOnceAndOneKeyNeverDoes(String type) {
        client.declare(queue);
        CyclicBarrier together = new CyclicBarrier(3);
        sendRounds("abc", 0, 20);

        keyed("secondwind.defaults.parallel-keys=3", "spring.rabbitmq.listener.type=" + type)
                .listener(queue, message -> {
                    Unchecked.get(() -> together.await(20, TimeUnit.SECONDS));
                    handled.add(Calls.text(message));
                })
                .start();

        await().until(() -> handled.size() == 60);
        "abc".chars().forEach(key -> assertThat(ofKey((char) key, handled)).isEqualTo(inOrder((char) key, 20)));
        assertThat(client.consumers(queue)).isEqualTo(1);
    }

    @Test
    void aMessageWithNoKeyIsUnorderedAndAnUnreadableKeyParksIt() {
        client.declare(queue);
        failing.add("{\"n\":1}");
        start(
                "secondwind.defaults.ordered-by=/account/id",
                "secondwind.defaults.delays=1h",
                "secondwind.defaults.after-parking=hold");

        Stream.of("{\"n\":1}", "not json", "{\"account\":{\"id\":[1]}}", "{\"n\":2}", "{\"account\":{\"id\":7}}")
                .forEach(body -> client.publish(queue, body));

        await().until(() -> handled.size() == 2 && alerts.size() == 2);
        assertThat(handled).containsExactly("{\"n\":2}", "{\"account\":{\"id\":7}}");
        assertThat(alerts)
                .extracting(DeadLetter::exceptionMessage)
                .containsExactlyInAnyOrder(
                        "The key '/account/id' of ordered-by cannot be read: the body is not JSON",
                        "The key '/account/id' of ordered-by cannot be read: it is neither text nor a number");
        client.awaitDepth(queue + ".retry.1h", 1);
        assertThat(keys.blocked().count()).isZero();
    }

    @Test
    void aFollowerReachesTheListenerAsItWasSent() {
        client.declare(queue);
        client.declareExchange("accounts", "topic");
        client.bind(queue, "accounts", "#");
        failing.add("a0");
        start("secondwind.defaults.delays=2s");
        send("a0");

        client.publish(
                "accounts",
                "account.closed",
                Client.persistent()
                        .correlationId("c")
                        .contentType("text/x")
                        .headers(Map.of("account", "a", "nested", Map.of("n", 5L)))
                        .build(),
                new byte[] {0, -1, 7});

        calls.awaitCount(3);
        Message follower = calls.messages().get(2);
        assertThat(follower.getBody()).containsExactly(0, -1, 7);
        MessageProperties properties = follower.getMessageProperties();
        assertThat(List.of(
                        properties.getReceivedExchange(),
                        properties.getReceivedRoutingKey(),
                        properties.getCorrelationId(),
                        properties.getContentType(),
                        properties.getConsumerQueue()))
                .containsExactly("accounts", "account.closed", "c", "text/x", queue);
        assertThat(properties.getHeaders())
                .containsOnly(
                        Map.entry("account", "a"),
                        Map.entry("nested", Map.of("n", 5L)),
                        Map.entry(SecondWindHeaders.ATTEMPT, 1));
    }

    @Test
    void aStrangersMessageInASideQueueIsKept() {
        client.declare(queue);
        start();

        client.publish(waitingKeys, "by mistake");

        assertThat(Client.text(client.take(dlq))).isEqualTo("by mistake");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "secondwind.consumers.q.ordered=true | cannot go with ordered",
                "secondwind.consumers.q.parallel-keys=0 | from 1 to 256",
                "secondwind.consumers.q.after-parking=wait | continue or hold",
                "secondwind.consumers.q.ordered-by=$.id | a JSON pointer such as",
                "spring.rabbitmq.listener.simple.batch-size=10 | acknowledges in batches",
                "spring.rabbitmq.listener.simple.acknowledge-mode=none | acknowledge mode NONE"
            })
    void aCombinationThatCannotWorkStopsStartUp(String property, String why) {
        client.declare(queue);
        App app = retrying(
                        "secondwind.consumers.q.queue=" + queue, "secondwind.consumers.q.ordered-by=account", property)
                .listener(queue, calls);

        assertThatThrownBy(app::start).hasStackTraceContaining(why);
    }

    @Test
    void aPriorityQueueStopsStartUp() {
        client.declare(queue, Map.of("x-queue-type", "classic", "x-max-priority", 5));

        assertThatThrownBy(this::start)
                .hasStackTraceContaining(
                        "secondwind.defaults.ordered-by cannot work on '" + queue + "': it is a priority queue");
    }

    private ConfigurableApplicationContext start(String... properties) {
        return keyed(properties).beans(keys).listener(queue, calls).start();
    }
}
