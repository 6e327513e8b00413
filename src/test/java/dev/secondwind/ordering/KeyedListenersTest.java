package dev.secondwind.ordering;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.Channel;
import dev.secondwind.Retries;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.AbstractRabbitListenerContainerFactory;
import org.springframework.amqp.support.AmqpHeaders;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.messaging.handler.annotation.Header;

/** Each kind of listener gets a key's messages in order. The first message fails once. */
class KeyedListenersTest extends KeyedTest {

    private final List<String> calls = new CopyOnWriteArrayList<>();
    private final String out = queue + ".out";

    private void work(byte[] body) {
        String text = new String(body, UTF_8);
        calls.add(text);
        if (text.equals("a0") && Collections.frequency(calls, text) == 1) {
            throw new IllegalStateException("no luck");
        }
    }

    private void assertOrder() {
        await().until(() -> calls.size() == 5);
        assertThat(ofKey('a', calls)).containsExactly("a0", "a0", "a1", "a2");
        assertThat(calls.indexOf("b0")).isLessThan(calls.lastIndexOf("a0"));
    }

    private ConfigurableApplicationContext run(App app) {
        client.declare(queue);
        client.declare(out);
        send("a0", "a1", "b0", "a2");
        return app.properties("secondwind.defaults.delays=1s").start();
    }

    class Async {
        @RabbitListener(queues = "${test.queue}")
        @Retries(orderedBy = "account", parallelKeys = "4")
        public CompletableFuture<Void> handle(byte[] body) {
            return CompletableFuture.runAsync(
                    () -> work(body), CompletableFuture.delayedExecutor(20, TimeUnit.MILLISECONDS));
        }
    }

    @Test
    void aFutureHasToCompleteBeforeTheKeysNextMessage() {
        var context = run(retrying().beans(new Async()));

        assertOrder();
        assertAllAcked(context, queue, waitingKeys);
    }

    class SlowAsync {
        @RabbitListener(queues = "${test.queue}")
        public CompletableFuture<Void> handle(byte[] body) {
            calls.add("began " + new String(body, UTF_8));
            return CompletableFuture.runAsync(
                    () -> calls.add("ended"), CompletableFuture.delayedExecutor(2, TimeUnit.SECONDS));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aRestartWaitsForAFuture(String type) {
        client.declare(queue);
        send("a0", "a1");
        var context = keyed("spring.rabbitmq.listener.type=" + type)
                .beans(new SlowAsync())
                .start();
        await().until(() -> !calls.isEmpty());

        context.stop();
        context.start();

        await().until(() -> calls.size() >= 3);
        assertThat(calls).startsWith("began a0", "ended", "began a1");
    }

    class ByHand {
        @RabbitListener(queues = "${test.queue}", ackMode = "MANUAL")
        public void handle(byte[] body, Channel channel, @Header(AmqpHeaders.DELIVERY_TAG) long tag)
                throws IOException {
            try {
                work(body);
                channel.basicAck(tag, false);
            } catch (IllegalStateException e) {
                channel.basicNack(tag, false, true);
            }
        }
    }

    @Test
    void aNackByHandIsAFailedAttempt() {
        var context = run(keyed().beans(new ByHand()));

        assertOrder();
        assertAllAcked(context, queue, waitingKeys);
    }

    class Publishing {
        @RabbitListener(queues = "${test.queue}")
        public void handle(byte[] body, Channel channel) throws IOException {
            channel.basicPublish("", out, null, body);
            work(body);
        }
    }

    @ParameterizedTest
    @CsvSource({"simple,false", "simple,true", "direct,false", "direct,true"})
    void aFailedAttemptIsRolledBackAndTheRestCommit(String type, boolean withManager) {
        BeanPostProcessor transactions = new BeanPostProcessor() {
            @Override
            public Object postProcessBeforeInitialization(Object bean, String name) {
                if (bean instanceof AbstractRabbitListenerContainerFactory<?> factory) {
                    factory.setChannelTransacted(true);
                    if (withManager) {
                        factory.setTransactionManager(
                                new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:" + queue)));
                    }
                }
                return bean;
            }
        };

        var context = run(keyed("spring.rabbitmq.listener.type=" + type, "secondwind.defaults.parallel-keys=2")
                .beans(transactions, new Publishing()));

        assertOrder();
        assertThat(ofKey('a', client.take(out, 4).stream().map(Client::text).toList()))
                .containsExactly("a0", "a1", "a2");
        assertAllAcked(context, queue, waitingKeys, out);
    }

    @Test
    void aTimeoutIsAFailedAttempt() {
        run(keyed("secondwind.defaults.timeout=300ms", "secondwind.defaults.parallel-keys=2")
                .listener(queue, message -> {
                    try {
                        work(message.getBody());
                    } catch (IllegalStateException e) {
                        Threads.sleep(Duration.ofMinutes(1));
                    }
                }));

        assertOrder();
    }

    class Work implements Consumer<byte[]> {
        @Override
        public void accept(byte[] body) {
            work(body);
        }
    }

    @Test
    void aCloudStreamBindingKeepsOrderToo() {
        String binding = "spring.cloud.stream.bindings.work-in-0.";
        keyed(
                        "spring.cloud.function.definition=work",
                        binding + "destination=" + queue,
                        binding + "group=g",
                        "secondwind.defaults.delays=1s",
                        "secondwind.defaults.parallel-keys=2")
                .bean("work", new Work())
                .start();

        Stream.of("a0", "a1", "b0", "a2")
                .forEach(text -> client.publish(
                        queue,
                        "key",
                        Client.persistent()
                                .headers(Map.of("account", text.substring(0, 1)))
                                .build(),
                        text.getBytes(UTF_8)));

        assertOrder();
    }
}
