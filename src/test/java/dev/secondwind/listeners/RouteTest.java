package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Delay strategies, names, and what can be said about the dead-letter queue. */
class RouteTest extends ListenerTest {

    private final List<Long> times = new CopyOnWriteArrayList<>();

    private App failing(String... properties) {
        return application(properties).listener(queue, message -> {
            times.add(System.currentTimeMillis());
            failIfPoison(note(message));
        });
    }

    private boolean hasPlugin() {
        return management.get("overview").path("exchange_types").toString().contains("x-delayed-message");
    }

    private void assertRetriedNeverEarly(String strategy) {
        start(failing("secondwind.defaults.delay-strategy=" + strategy, "secondwind.defaults.delays=400ms,100ms"));
        publish("poison");
        awaitAlert();
        assertThat(calls).containsExactly("poison1", "poison2", "poison3");
        assertThat(times.get(1) - times.get(0)).isGreaterThanOrEqualTo(399);
        assertThat(times.get(2) - times.get(1)).isGreaterThanOrEqualTo(99);
        GetResponse parked = client.take(dlq);
        assertThat(parked.getProps().getExpiration()).isNull();
        assertThat(parked.getProps().getHeaders()).doesNotContainKeys("x-delay", "secondwind-expiration");
    }

    @Test
    void oneDelayQueueWithATtlOnEachMessage() {
        assertRetriedNeverEarly("single-queue");
        assertThat(management.queueNames(vhost))
                .filteredOn(name -> name.startsWith(queue))
                .containsExactlyInAnyOrder(queue, queue + ".retry.wait", queue + ".retry.error", dlq);
    }

    @Test
    void theDelayedMessagePlugin() {
        assumeTrue(hasPlugin(), "this broker lacks rabbitmq_delayed_message_exchange");
        assertRetriedNeverEarly("plugin");
        assertThat(management.queueNames(vhost))
                .filteredOn(name -> name.startsWith(queue))
                .containsExactlyInAnyOrder(queue, queue + ".retry.error", dlq);
    }

    @Test
    void aBrokerWithoutThePluginStopsTheStartUp() {
        assumeFalse(hasPlugin(), "this broker has rabbitmq_delayed_message_exchange");
        assertThatThrownBy(() -> start(failing("secondwind.defaults.delay-strategy=plugin")))
                .hasStackTraceContaining("lacks the plugin rabbitmq_delayed_message_exchange");
    }

    @Test
    void theTextbookTopology() {
        client.declare("queue");
        client.declareExchange("exchange", "direct");
        client.bind("queue", "exchange", "key");
        String key = "secondwind.consumers.textbook.";
        start(app(
                        key + "queue=queue",
                        key + "delay-exchange=exchange_delay",
                        key + "delay-queue=queue_<delay>",
                        key + "delay-routing-key=key_<delay>",
                        key + "return-exchange=exchange",
                        key + "return-routing-key=key",
                        key + "dead-letter-queue=queue_error",
                        key + "dead-letter-routing-key=key_error")
                .beans((DeadLetterHandler) alerts::add)
                .listener("queue", message -> failIfPoison(note(message))));

        assertThat(management.list("exchanges", vhost, "exchange_delay", "bindings", "source"))
                .extracting(binding -> binding.path("routing_key").asString() + ">"
                        + binding.path("destination").asString())
                .containsExactlyInAnyOrder(
                        "key_5s>queue_5s", "key_10s>queue_10s", "key_20s>queue_20s", "key_error>queue_error");
        for (int seconds : List.of(5, 10, 20)) {
            var arguments = management.queue(vhost, "queue_" + seconds + "s").path("arguments");
            assertThat(Stream.of("x-message-ttl", "x-dead-letter-exchange", "x-dead-letter-routing-key")
                            .map(name -> arguments.path(name).asString()))
                    .containsExactly(seconds + "000", "exchange", "key");
        }
        client.publish("exchange", "key", "poisonNew");
        client.publish(
                "exchange",
                "key",
                Client.persistent()
                        .headers(Map.of(SecondWindHeaders.QUEUE, "queue", SecondWindHeaders.ATTEMPT, 4))
                        .build(),
                "poisonOld".getBytes(UTF_8));

        assertThat(awaitAlert().body()).asString(UTF_8).isEqualTo("poisonOld");
        assertThat(Client.text(client.take("queue_error"))).isEqualTo("poisonOld");
        await().until(() -> calls.contains("poisonNew2"));
        client.awaitDepth("queue_10s", 1);
    }

    @Test
    void aGroupsTopicsShareOneDlqAndAShovelledMessageFindsItsOwnQueue() {
        AtomicBoolean mended = new AtomicBoolean();
        App app = application("secondwind.defaults.dead-letter-queue=<group>.dlq", "secondwind.defaults.delays=none");
        for (String topic : List.of("orders", "refunds")) {
            app.properties(
                            "secondwind.consumers." + topic + ".topic=" + topic,
                            "secondwind.consumers." + topic + ".group=billing")
                    .listener(topic + ".billing", message -> {
                        failIfPoison(mended.get() ? "" : "poison");
                        calls.add(topic + " got " + text(message) + " by "
                                + message.getMessageProperties().getReceivedRoutingKey());
                    });
        }
        start(app);
        client.publish("orders", "o", "order");
        client.publish("refunds", "r", "refund");
        assertThat(awaitAlerts(2))
                .extracting(DeadLetter::queue)
                .containsExactlyInAnyOrder("orders.billing", "refunds.billing");
        client.awaitDepth("billing.dlq", 2);

        mended.set(true);
        management.moveMessages(vhost, "billing.dlq", "orders.billing");

        awaitCalls(2);
        assertThat(calls).containsExactlyInAnyOrder("orders got order by o", "refunds got refund by r");
    }

    @Test
    void retentionCanBeTurnedOnAndChangedForADlqThatExists() {
        start(failing("secondwind.defaults.delays=none"));
        client.publish(
                "",
                dlq,
                Client.persistent()
                        .headers(Map.of(
                                "secondwind-failed-at",
                                Instant.now().minus(Duration.ofDays(4)).toString()))
                        .build(),
                "old".getBytes(UTF_8));
        client.publish(dlq, "undated");
        publish("poison");
        awaitAlert();
        assertSettled(3);

        start(failing("secondwind.defaults.dead-letter-retention=3d"));
        logs.await("Deleted 1 dead letters");
        assertSettled(2);

        start(failing("secondwind.defaults.dead-letter-retention=1s"));
        await().until(() -> logs.messages("older than 1s").stream()
                        .mapToInt(line -> Integer.parseInt(line.split(" ", -1)[1]))
                        .sum()
                == 2);
        assertSettled(0);
    }
}
