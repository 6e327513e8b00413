package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Method;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.support.AmqpProxy;
import dev.secondwind.support.AmqpProxy.ProxiedChannel;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.cloud.stream.config.ListenerContainerCustomizer;

/** The prefetch that the broker is really asked for, and how many messages it really has out. */
class WindowSizeTest extends ListenerTest {

    private static final int MANY = 6_000;

    private final class Watcher implements AmqpProxy.Rule {
        final List<Integer> windows = new CopyOnWriteArrayList<>();
        private final Map<ProxiedChannel, Integer> prefetch = new ConcurrentHashMap<>();
        private final NavigableSet<Long> unacked = new TreeSet<>();
        private ProxiedChannel consuming;
        volatile int mostInHand;

        @Override
        public synchronized boolean passes(Method method, ProxiedChannel on) {
            if (method instanceof AMQP.Basic.Qos qos) {
                prefetch.put(on, qos.getPrefetchCount());
            } else if (method instanceof AMQP.Basic.Consume consume
                    && consume.getQueue().equals(watched)) {
                consuming = on;
                windows.add(prefetch.get(on));
            } else if (on.equals(consuming) && method instanceof AMQP.Basic.Deliver deliver) {
                unacked.add(deliver.getDeliveryTag());
                mostInHand = Math.max(mostInHand, unacked.size());
            } else if (on.equals(consuming) && method instanceof AMQP.Basic.Ack ack) {
                unacked.subSet(ack.getMultiple() ? 0 : ack.getDeliveryTag(), true, ack.getDeliveryTag(), true)
                        .clear();
            }
            return true;
        }

        int latest() {
            return windows.isEmpty() ? 0 : windows.get(windows.size() - 1);
        }

        int widest() {
            return Collections.max(windows);
        }
    }

    private final Watcher watcher = new Watcher();
    private final ConcurrentLinkedQueue<Integer> order = new ConcurrentLinkedQueue<>();
    private final AtomicInteger handled = new AtomicInteger();
    private volatile String watched = queue;
    private volatile Duration work = Duration.ZERO;

    @Test
    void aQuickListenerGetsAWiderOneAndItsMessagesInOrder() {
        fill(MANY, 10);

        start(watching().listener(queue, this::handle));

        awaitHandled(MANY);
        assertThat(watcher.widest()).isBetween(251, 2_000);
        assertThat(watcher.mostInHand).isLessThanOrEqualTo(2_000);
        assertThat(List.copyOf(order))
                .isEqualTo(IntStream.range(0, MANY).boxed().toList());
    }

    @Test
    void aSlowListenerHoldsAboutTenSecondsOfWork() {
        fill(300, 10);
        work = Duration.ofMillis(500);

        start(watching().listener(queue, this::handle));

        awaitHandled(3);
        assertThat(watcher.widest()).isBetween(2, 20);
    }

    @Test
    void aListenerThatTurnsSlowGivesBackWhatItCannotHandleSoon() {
        fill(MANY, 10);
        start(watching().listener(queue, message -> {
            handle(message);
            work = handled.get() > 300 && watcher.latest() >= 250 ? Duration.ofSeconds(1) : work;
        }));

        await().until(() -> !work.isZero());
        await().until(() -> MANY - handled.get() - client.depth(queue) < 250 && watcher.latest() < 250);
    }

    @Test
    void largeBodiesAreHeldToThirtyTwoMegabytes() {
        fill(100, 1 << 20);

        start(watching().listener(queue, this::handle));

        awaitHandled(100);
        assertThat(watcher.widest()).isBetween(16, 32);
    }

    @Test
    void aBurstOfLargeBodiesIntoAWideWindowGoesBackUntilThereIsRoom() {
        fill(MANY, 10);
        CompletableFuture<Void> burstIsOver = new CompletableFuture<>();
        start(watching().listener(queue, message -> {
            if (message.getBody().length > 10) {
                burstIsOver.join();
            }
            handle(message);
        }));
        closeAfter(() -> burstIsOver.complete(null));
        awaitHandled(MANY);

        fill(100, 1 << 20);

        await().until(() -> client.depth(queue) >= 100 - 34);
        burstIsOver.complete(null);
        awaitHandled(MANY + 100);
        assertSettled(0);
    }

    record ChoosesTheDefault() implements ContainerCustomizer<SimpleMessageListenerContainer> {
        @Override
        public void configure(SimpleMessageListenerContainer container) {
            container.setPrefetchCount(250);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"property", "customizer"})
    void aChosenPrefetchIsReachedAndNeverExceededEvenIfItIsTheDefault(String where) {
        fill(MANY, 10);
        App app = watching().listener(queue, message -> {
            if (handled.incrementAndGet() % 10 == 1) {
                throw new IllegalStateException("one in ten");
            }
        });

        start(
                where.equals("property")
                        ? app.properties("spring.rabbitmq.listener.simple.prefetch=250")
                        : app.beans(new ChoosesTheDefault()));

        await().until(() -> handled.get() >= MANY && watcher.latest() == 250);
        assertThat(watcher.mostInHand).isLessThanOrEqualTo(250);
    }

    @Test
    void aPriorityQueueIsNotWidened() {
        watched = unique("priorities");
        client.declare(watched, Map.of("x-queue-type", "classic", "x-max-priority", 5));
        fill(MANY, 10);

        start(watching().listener(watched, this::handle));

        awaitHandled(MANY);
        assertThat(watcher.widest()).isEqualTo(250);
    }

    class Async {
        @RabbitListener(queues = "${test.queue}")
        CompletableFuture<Void> on(Message message) {
            handle(message);
            return CompletableFuture.completedFuture(null);
        }
    }

    class Batch {
        @RabbitListener(queues = "${test.queue}")
        void on(List<Message> messages) {
            messages.forEach(WindowSizeTest.this::handle);
        }
    }

    class AcksEveryTenth {
        @RabbitListener(queues = "${test.queue}", ackMode = "MANUAL")
        void on(Message message, Channel channel) throws IOException {
            handle(message);
            if (handled.get() % 10 == 0) {
                channel.basicAck(message.getMessageProperties().getDeliveryTag(), true);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"async", "batch", "manual"})
    void otherKindsOfListenerKeepTheDefault(String kind) {
        fill(1_000, 10);

        start(
                switch (kind) {
                    case "async" -> watching().beans(new Async());
                    case "manual" -> watching().beans(new AcksEveryTenth());
                    default ->
                        watching(
                                        "spring.rabbitmq.listener.simple.consumer-batch-enabled=true",
                                        "spring.rabbitmq.listener.simple.batch-size=10")
                                .beans(new Batch());
                });

        awaitHandled(1_000);
        assertThat(watcher.windows).containsExactly(250);
    }

    @Test
    void anOrderedConsumerTakesOneAtATimeUnlessToldOtherwise() {
        fill(20, 10);
        start(watching("secondwind.defaults.ordered=true").listener(queue, this::handle));
        awaitHandled(20);
        context.close();

        start(watching("secondwind.defaults.ordered=true", "secondwind.defaults.ordered-prefetch=50")
                .listener(queue, this::handle));

        await().untilAsserted(() -> assertThat(watcher.windows).containsExactly(1, 50));
    }

    @Test
    void anOrderedListenerThatAcksSeveralAtOnceIsNotStarved() {
        fill(100, 10);

        start(watching("secondwind.defaults.ordered=true").beans(new AcksEveryTenth()));

        awaitHandled(100);
        assertThat(List.copyOf(order)).isSorted();
    }

    class Function implements Consumer<byte[]> {
        @Override
        public void accept(byte[] body) {
            handled.incrementAndGet();
        }
    }

    @SuppressWarnings("removal") // The one type that the binder looks for.
    record ChoosesOne()
            implements ListenerContainerCustomizer<org.springframework.amqp.rabbit.listener.MessageListenerContainer> {
        @Override
        public void configure(
                org.springframework.amqp.rabbit.listener.MessageListenerContainer container,
                String destination,
                String group) {
            ((SimpleMessageListenerContainer) container).setPrefetchCount(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "property", "customizer"})
    void aBindingIsWidenedUnlessItsPrefetchWasChosen(String chosenBy) {
        fill(500, 10);
        String rabbitConsumer = "spring.cloud.stream.rabbit.bindings.work-in-0.consumer.";
        App app = watching(
                        "spring.cloud.function.definition=work",
                        "spring.cloud.stream.bindings.work-in-0.group=" + queue,
                        rabbitConsumer + "queue-name-group-only=true",
                        rabbitConsumer + "bind-queue=false")
                .bean("work", new Function());

        start(
                switch (chosenBy) {
                    case "property" -> app.properties(rabbitConsumer + "prefetch=1");
                    case "customizer" -> app.beans(new ChoosesOne());
                    default -> app;
                });

        awaitHandled(500);
        assertThat(watcher.widest() > 1).isEqualTo(chosenBy.equals("none"));
    }

    private App watching(String... properties) {
        return application(properties)
                .properties(
                        closeAfter(new AmqpProxy(rabbit.amqpPort(), watcher)).portProperty());
    }

    private void fill(int messages, int bytes) {
        client.publish(
                "",
                watched,
                messages,
                i -> Client.persistent().messageId("" + i).build(),
                i -> "m".repeat(bytes).getBytes(UTF_8));
    }

    private void handle(Message message) {
        if (!work.isZero()) {
            LockSupport.parkNanos(work.toNanos());
        }
        order.add(Integer.valueOf(message.getMessageProperties().getMessageId()));
        handled.incrementAndGet();
    }

    private void awaitHandled(int count) {
        await().until(handled::get, done -> done >= count);
    }
}
