package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.secondwind.broker.Brokers;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.rig.Link;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import io.micrometer.core.instrument.MeterRegistry;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.context.ApplicationContext;

/** Containers that come and go. */
class ReleaseTest extends FailureTest {

    /** Each costs the broker three quorum queues. -Dcontainers=200 runs it at full size. */
    private static final int CONTAINERS = Integer.getInteger("containers", 12);

    private final List<String> released = new CopyOnWriteArrayList<>();
    private final List<WeakReference<CoveredQueue>> covered = new CopyOnWriteArrayList<>();
    private final ConsumerObserver observer = new ConsumerObserver() {
        @Override
        public void covered(CoveredQueue consumer) {
            covered.add(new WeakReference<>(consumer));
        }

        @Override
        public void released(CoveredQueue consumer) {
            released.add(consumer.name());
        }
    };

    @Test
    void nothingStaysOfDestroyedContainersAndTheirDeletedQueuesStayDeleted() {
        var context = retrying(
                        "secondwind.defaults.delays=none",
                        "secondwind.defaults.dead-letter-retention=1d",
                        "secondwind.journal.enabled=true",
                        "spring.rabbitmq.cache.channel.size=1")
                .beans(observer)
                .start();
        List<String> names = IntStream.range(0, CONTAINERS)
                .mapToObj(i -> queue + ".t" + (1000 + i))
                .toList();

        for (String name : names) {
            client.declare(name, Map.of("x-queue-type", "classic"));
            var container = create(context, name, Calls.failing());
            container.start();
            client.publish(name, "m");
            await().until(() -> alerts.stream().anyMatch(alert -> alert.queue().equals(name)));
            container.destroy();
            List.of(name, name + ".dlq", name + ".retry.error").forEach(client::delete);
        }

        assertThat(released).containsAll(names);
        // Those of the client's, the journal's, the bus's and Spring's cache.
        await().untilAsserted(() -> assertThat(management.channels(vhost)).hasSizeLessThanOrEqualTo(5));
        await().untilAsserted(() -> {
            System.gc();
            assertThat(covered).allMatch(reference -> reference.get() == null);
        });
        context.getBean(Brokers.class).all().forEach(broker -> broker.topology().repairAll());
        assertThat(management.queueNames(vhost)).noneMatch(name -> name.startsWith(queue));
        assertThat(context.getBean(DeadLetterOperations.class).queues()).isEmpty();
        assertThat(context.getBean(MessageJournal.class).groups()).isEmpty();
        assertThat(context.getBean(MeterRegistry.class).getMeters())
                .noneMatch(meter -> meter.getId().getName().startsWith("secondwind")
                        && meter.getId().toString().contains(queue));
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void onlyAStopOrADroppedQueueReleasesAndAStartCoversAgain(String type) {
        String added = queue + ".added";
        client.declare(queue);
        client.declare(added);
        Link link = link();
        var context = retrying("spring.rabbitmq.listener.type=" + type)
                .through(link)
                .beans(observer)
                .start();
        var container = create(context, queue, Calls.failing());
        container.start();
        container.addQueueNames(added);
        await().until(() -> client.consumers(added) == 1 && client.consumers(queue) == 1);
        released.clear();

        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        operations.pause(queue, "test");
        await().until(() -> client.consumers(queue) == 0);
        link.cut();
        client.publish(added, "after the cut");
        awaitAlert(1);
        operations.resume(queue, "test");
        assertThat(released).isEmpty();

        container.removeQueueNames(added);
        await().until(() -> released.equals(List.of(added)));
        container.stop();
        await().until(() -> released.equals(List.of(added, queue)));

        container.start();
        client.publish(queue, "after the restart");
        await().until(() -> alerts.stream().anyMatch(alert -> alert.queue().equals(queue)));
        container.destroy();
    }

    @Test
    void aStoppedListenerThatTheApplicationStartedWithStaysUntilItIsUnregistered() {
        client.declare(queue);
        var context =
                retrying().beans(observer).listener(queue, Calls.failing()).start();
        var container = container(context);

        container.stop();
        await().during(Duration.ofMillis(600)).until(released::isEmpty);
        assertThat(context.getBean(DeadLetterOperations.class).queues()).hasSize(1);

        context.getBean(RabbitListenerEndpointRegistry.class).unregisterListenerContainer(container.getListenerId());
        await().until(() -> released.equals(List.of(queue)));
    }

    @Test
    void whatIsParkedJustBeforeAStopIsStillAlerted() {
        client.declare(queue);
        var context = retrying("secondwind.defaults.delays=none").start();
        Calls calls = Calls.failingIf(message -> !Calls.text(message).equals("last"));
        var container = create(context, queue, calls);
        IntStream.range(0, 50).forEach(i -> client.publish(queue, "m"));
        client.publish(queue, "last");

        container.start();
        calls.awaitCount(51);
        container.destroy();

        awaitAlert(50);
    }

    private static AbstractMessageListenerContainer create(ApplicationContext context, String queue, Calls listener) {
        SimpleRabbitListenerEndpoint endpoint = new SimpleRabbitListenerEndpoint();
        endpoint.setId(queue);
        endpoint.setQueueNames(queue);
        endpoint.setMessageListener(listener);
        RabbitListenerContainerFactory<?> factory =
                context.getBean("rabbitListenerContainerFactory", RabbitListenerContainerFactory.class);
        var container = (AbstractMessageListenerContainer) factory.createListenerContainer(endpoint);
        if (container instanceof SimpleMessageListenerContainer simple) {
            // A stop waits for this long.
            simple.setReceiveTimeout(20);
        }
        return container;
    }
}
