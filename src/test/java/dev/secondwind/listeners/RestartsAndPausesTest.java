package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.context.ConfigurableApplicationContext;

/** A queue that someone else declared, with no dead-letter exchange, under the lowest delivery limit that we promise. */
class RestartsAndPausesTest extends ListenerTest {

    private static final int MESSAGES = 400;
    private static final int ROUNDS = 8;

    private final Set<String> handled = ConcurrentHashMap.newKeySet();
    private final List<String> order = new CopyOnWriteArrayList<>();
    private volatile Duration work = Duration.ofMillis(60);
    private volatile boolean outage;
    private volatile int allowed;

    @BeforeEach
    void limitDeliveries() {
        management.setPolicy(vhost, "limit", ".*", Map.of("delivery-limit", 4));
    }

    class Plain {
        @RabbitListener(queues = "${test.queue}")
        void on(Message message) {
            handle(message);
        }
    }

    class Batch {
        @RabbitListener(queues = "${test.queue}")
        void on(List<Message> messages) {
            messages.forEach(RestartsAndPausesTest.this::handle);
        }
    }

    class Manual {
        @RabbitListener(queues = "${test.queue}", ackMode = "MANUAL")
        void on(Message message, Channel channel) throws IOException {
            handle(message);
            channel.basicAck(message.getMessageProperties().getDeliveryTag(), false);
        }
    }

    class Async {

        /** Finishes only the first few of each run, as work that is queued dies with its process. */
        @RabbitListener(queues = "${test.queue}")
        CompletableFuture<Void> on(Message message) {
            return work.isZero() || order.size() < allowed
                    ? CompletableFuture.runAsync(() -> handle(message), Runnable::run)
                    : new CompletableFuture<>();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct", "prefetch", "transacted", "batch", "manual", "async"})
    void restartsUseUpNoDeliveries(String kind) {
        fill(queue);
        allowed = 2;
        start(listening(kind));

        for (int round = 0; round < ROUNDS; round++) {
            await().until(() -> order.size() >= allowed);
            context.stop();
            allowed = order.size() + 2;
            if (round == ROUNDS - 1) {
                work = Duration.ZERO;
            }
            context.start();
        }

        assertAllHandledAndNoneParked();
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct", "prefetch", "transacted", "batch", "manual"})
    void pausesUseUpNoDeliveries(String kind) {
        fill(queue);
        start(listening(kind));

        for (int round = 0; round < ROUNDS; round++) {
            awaitProgress();
            operations(context).pause(queue, "test");
            await().until(() -> client.consumers(queue) == 0 && client.depth(queue) >= MESSAGES - handled.size());
            operations(context).resume(queue, "test");
        }

        assertAllHandledAndNoneParked();
    }

    @Test
    void aFlappingBreakerUsesUpNoDeliveries() {
        fill(queue);
        work = Duration.ofMillis(10);
        start(
                new Plain(),
                "spring.rabbitmq.listener.simple.prefetch=250",
                "secondwind.defaults.delays=50ms,50ms,50ms,50ms,50ms,50ms,50ms,50ms",
                "secondwind.defaults.breaker.enabled=true",
                "secondwind.defaults.breaker.window=3",
                "secondwind.defaults.breaker.probe-interval=200ms");

        for (int round = 0; round < ROUNDS; round++) {
            awaitProgress();
            outage = true;
            await().until(() -> client.consumers(queue) == 0);
            outage = false;
        }

        assertAllHandledAndNoneParked();
    }

    @Test
    void aCallThatEveryRestartCutsShortIsNotTakenForACrash() {
        publish("long");
        CountDownLatch finish = new CountDownLatch(1);
        start(application().beans(new ImpatientShutdown()).listener(queue, message -> {
            note(message);
            try {
                finish.await();
                handled.add(text(message));
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }));

        for (int round = 1; round <= 10; round++) {
            awaitCalls(round);
            context.stop();
            context.start();
        }
        finish.countDown();

        await().until(() -> handled.contains("long"));
        assertThat(calls).containsOnly("long1");
        assertSettled(0);
    }

    @Test
    void aFailureThatAFullDeadLetterQueueRefusesOutlivesRestartsAndRaisesNoAlert() {
        client.declare(dlq, Map.of("x-queue-type", "classic", "x-max-length", 1, "x-overflow", "reject-publish"));
        client.publish(dlq, "older");
        publish("poison");
        start(application("secondwind.defaults.delays=none").listener(queue, message -> failIfPoison(note(message))));

        for (int round = 1; round <= 6; round++) {
            int called = round;
            await().until(() -> calls.size() >= called);
            logs.await("Cannot store");
            context.stop();
            context.start();
        }

        awaitCalls(7);
        assertThat(alerts).isEmpty();
        client.take(dlq);
        assertThat(awaitAlert().exceptionMessage()).isEqualTo("poison");
        assertSettled(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct", "batch"})
    void pausesAndRestartsKeepAnOrderedQueueInOrder(String kind) {
        fill(queue);
        work = Duration.ofMillis(10);
        start(listening(kind).properties("secondwind.defaults.ordered=true"));

        for (int round = 0; round < ROUNDS; round++) {
            awaitProgress();
            operations(context).pause(queue, "test");
            operations(context).resume(queue, "test");
            awaitProgress();
            context.stop();
            context.start();
        }

        assertAllHandledAndNoneParked();
        assertThat(order).containsExactlyElementsOf(numbers());
    }

    @Test
    void aRollingRestartKeepsASingleActiveConsumersOrder() {
        String single = unique("single");
        client.declare(single, Map.of("x-single-active-consumer", true));
        fill(single);
        work = Duration.ofMillis(20);
        List<ConfigurableApplicationContext> instances = IntStream.range(0, 2)
                .mapToObj(i -> application().listener(single, this::handle).start())
                .toList();

        for (int round = 0; round < ROUNDS; round++) {
            awaitProgress();
            instances.get(round % 2).stop();
            instances.get(round % 2).start();
        }

        work = Duration.ZERO;
        await().until(() -> handled.size() == MESSAGES);
        assertThat(order).containsExactlyElementsOf(numbers());
    }

    @Test
    void anOrderedRetryThatFallsDueInAPauseWaitsForItsEnd() {
        start(application("secondwind.defaults.ordered=true", "secondwind.defaults.delays=1s")
                .listener(queue, message -> failIfPoison(note(message))));
        publish("poison", "next");
        awaitCalls(1);

        operations(context).pause(queue, "test");

        await().during(Duration.ofMillis(1_500)).until(() -> calls.equals(List.of("poison1")));
        operations(context).resume(queue, "test");
        awaitCalls(3);
        assertThat(calls).containsExactly("poison1", "poison2", "next1");
    }

    @Test
    void anOrderedFailureThatRestartsKeepInterruptingIsParkedWithItsExceptionBeforeTheBrokerDeletesIt() {
        publish("poison", "next");
        start(application("secondwind.defaults.ordered=true", "secondwind.defaults.delays=10m")
                .listener(queue, message -> failIfPoison(note(message))));

        for (int round = 1; round <= 4; round++) {
            awaitCalls(round);
            logs.await("next in 10m");
            context.close();
            start(application("secondwind.defaults.ordered=true", "secondwind.defaults.delays=10m")
                    .listener(queue, message -> failIfPoison(note(message))));
        }

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("poison");
        awaitCalls(5);
        assertThat(calls).containsExactly("poison1", "poison1", "poison1", "poison1", "next1");
    }

    static class ImpatientShutdown implements ContainerCustomizer<SimpleMessageListenerContainer> {
        @Override
        public void configure(SimpleMessageListenerContainer container) {
            container.setShutdownTimeout(100);
        }
    }

    static class Transacted implements ContainerCustomizer<SimpleMessageListenerContainer> {
        @Override
        public void configure(SimpleMessageListenerContainer container) {
            container.setChannelTransacted(true);
            container.setReceiveTimeout(50);
        }
    }

    static class ShortReceiveTimeout implements ContainerCustomizer<SimpleMessageListenerContainer> {
        @Override
        public void configure(SimpleMessageListenerContainer container) {
            container.setReceiveTimeout(50);
        }
    }

    private App listening(String kind) {
        App app = application().beans(kind.equals("transacted") ? new Transacted() : new ShortReceiveTimeout());
        return switch (kind) {
            case "direct" -> app.beans(new Plain()).properties("spring.rabbitmq.listener.type=direct");
            case "prefetch" -> app.beans(new Plain()).properties("spring.rabbitmq.listener.simple.prefetch=250");
            case "batch" ->
                app.beans(new Batch())
                        .properties(
                                "spring.rabbitmq.listener.simple.consumer-batch-enabled=true",
                                "spring.rabbitmq.listener.simple.batch-size=2");
            case "manual" -> app.beans(new Manual());
            case "async" -> app.beans(new Async());
            default -> app.beans(new Plain());
        };
    }

    private void handle(Message message) {
        LockSupport.parkNanos(work.toNanos());
        if (outage) {
            throw new IllegalStateException("outage");
        }
        order.add(text(message));
        handled.add(text(message));
    }

    private void fill(String name) {
        client.publish("", name, MESSAGES, i -> Client.persistent().build(), i -> ("" + i).getBytes(UTF_8));
    }

    private static List<String> numbers() {
        return IntStream.range(0, MESSAGES).mapToObj(String::valueOf).toList();
    }

    private void awaitProgress() {
        int before = order.size();
        await().until(() -> order.size() >= before + 2 || handled.size() == MESSAGES);
    }

    private void assertAllHandledAndNoneParked() {
        work = Duration.ZERO;
        await().until(handled::size, size -> size == MESSAGES);
        assertSettled(0);
    }

    private static DeadLetterOperations operations(ConfigurableApplicationContext instance) {
        return instance.getBean(DeadLetterOperations.class);
    }
}
