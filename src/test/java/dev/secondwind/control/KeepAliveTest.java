package dev.secondwind.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.Verdict;
import dev.secondwind.broker.Brokers;
import dev.secondwind.rig.App;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

/** Idle queues under {@code expires}. Each test waits until a like queue that nothing renews has been deleted. */
class KeepAliveTest extends FailureTest {

    private static final int EXPIRY_MILLIS = 8_000;

    @Test
    void ourQueuesOutliveThePolicyAndNoMessageIsTaken() {
        String odd = "dead/letters é+*%" + queue;
        client.declare(queue);
        App app = retrying("secondwind.defaults.delays=1h", "secondwind.defaults.dead-letter-queue=" + odd);
        start(app.listener(queue, new Calls(message -> {
            throw switch (Calls.text(message)) {
                case "park" -> Verdict.deadLetter("bad");
                case "hop" -> Verdict.retryAfter(Duration.ofMinutes(10), "later");
                default -> new IllegalStateException("no luck");
            };
        })));
        Stream.of("park", "hop", "wait").forEach(text -> client.publish(queue, text));
        List<String> full = List.of(odd, queue + ".hop.5m", queue + ".retry.1h");
        full.forEach(name -> client.awaitDepth(name, 1));

        expireIdleQueues();

        assertThat(full)
                .allMatch(client::exists)
                .map(client::take)
                .noneMatch(message -> message.getEnvelope().isRedeliver());
        assertThat(logs.lines("declared again")).isEmpty();
    }

    @Test
    void aHopQueueIsKeptByAnInstanceThatNeverUsedIt() {
        client.declare(queue);
        var other = start(
                retrying("spring.rabbitmq.listener.simple.auto-startup=false").listener(queue, Calls.succeeding()));
        var user = start(retrying().listener(queue, message -> {
            throw Verdict.retryAfter(Duration.ofHours(2), "later");
        }));
        var topology = other.getBean(Brokers.class).all().iterator().next().topology();
        String hop = queue + ".hop.1h";
        await().until(() -> !topology.queues().contains(queue + ".hop.5m")
                && !topology.queues().contains(hop));
        client.publish(queue, "m");
        client.awaitDepth(hop, 1);
        await().until(() -> topology.queues().contains(hop));
        user.close();

        expireIdleQueues();

        assertThat(client.depth(hop)).isOne();
    }

    @Test
    void pausedQueuesLiveWithTheirOrderAndStayPausedAndAnAutoDeleteQueueGetsNoConsumer() {
        List<String> types = List.of("quorum", "classic");
        List<String> names = types.stream().map(type -> queue + "." + type).toList();
        App app = retrying("secondwind.defaults.dead-letter-queue=" + dlq);
        client.call(channel -> channel.queueDeclare(dlq, true, false, true, Map.of()));
        client.publish(dlq, "m");
        for (String type : types) {
            client.declare(
                    queue + "." + type,
                    Map.of("x-queue-type", type, "x-expires", 2 * EXPIRY_MILLIS, "x-single-active-consumer", true));
            app.listener(queue + "." + type, Calls.succeeding());
        }
        var context = start(app);
        for (String name : names) {
            context.getBean(DeadLetterOperations.class).pause(name, "test");
            await().until(() -> client.consumers(name) == 0);
            Stream.of("a", "b", "c").forEach(text -> client.publish(name, text));
        }

        expireIdleQueues();

        context.close();
        assertThat(client.depth(dlq)).isOne();
        assertThat(names).allSatisfy(name -> {
            assertThat(client.exists(name + ".paused")).isTrue();
            assertThat(consume(name, 3)).containsExactly("a", "b", "c");
        });
    }

    @Test
    void aQueueThatMayNotBeReadIsNamedAndTheOthersLive() {
        String delay = queue + ".retry.1h";
        Stream.of(queue, dlq, errorQueue, delay).forEach(client::declare);
        String user = newUser("^$", ".*", "^(?!.*dlq).*");
        start(retrying(
                        "secondwind.declare=false",
                        "secondwind.defaults.delays=1h",
                        "spring.rabbitmq.username=" + user,
                        "spring.rabbitmq.password=" + user)
                .listener(queue, Calls.succeeding()));

        expireIdleQueues();

        assertThat(client.exists(delay)).isTrue();
        assertThat(logs.lines("Cannot keep the queue '" + dlq, "read permission"))
                .hasSize(1);
    }

    /** A queue with a single active consumer allows no get. */
    private List<String> consume(String name, int count) {
        List<String> seen = new CopyOnWriteArrayList<>();
        return client.call(channel -> {
            channel.basicConsume(
                    name,
                    true,
                    (tag, delivery) -> seen.add(new String(delivery.getBody(), UTF_8)
                            + (delivery.getEnvelope().isRedeliver() ? " again" : "")),
                    tag -> {});
            await().until(() -> seen.size() == count);
            return seen;
        });
    }

    private ConfigurableApplicationContext start(App app) {
        var context = app.start();
        context.getBean(KeepAlive.class).interval = Duration.ofSeconds(1);
        return context;
    }

    /** The witness is the youngest, and a quorum queue looks at its expiry every five seconds. */
    private void expireIdleQueues() {
        management.setPolicy(vhost, "idle", "^(?!witness)", Map.of("expires", EXPIRY_MILLIS));
        client.declare("witness", Map.of("x-expires", EXPIRY_MILLIS + 5_000));
        await().pollInterval(Duration.ofMillis(500)).until(() -> !client.exists("witness"));
    }
}
