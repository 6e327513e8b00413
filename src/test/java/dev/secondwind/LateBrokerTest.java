package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Link;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;

/** The broker is not there when the application starts. */
class LateBrokerTest extends FailureTest {

    private static final String BY_HAND = "spring.rabbitmq.listener.simple.auto-startup=false";

    @Test
    void containersThatComeLaterStartAtOnce() {
        String registered = queue + ".registered";
        client.declare(queue);
        client.declare(registered);
        Link link = link();
        link.refuse();
        var context =
                retrying(BY_HAND).through(link).listener(queue, Calls.failing()).start();
        var declared = container(context);
        SimpleRabbitListenerEndpoint endpoint = new SimpleRabbitListenerEndpoint();
        endpoint.setId(registered);
        endpoint.setQueueNames(registered);
        endpoint.setAutoStartup(true);
        endpoint.setMessageListener(Calls.failing());
        link.restore();

        long began = System.nanoTime();
        declared.start();
        context.getBean(RabbitListenerEndpointRegistry.class)
                .registerListenerContainer(
                        endpoint,
                        context.getBean("rabbitListenerContainerFactory", RabbitListenerContainerFactory.class),
                        true);

        // Spring gives up on a consumer that hangs after 60 s.
        assertThat(Duration.ofNanos(System.nanoTime() - began)).isLessThan(Duration.ofSeconds(30));
        client.publish(queue, "m");
        client.publish(registered, "m");
        awaitAlert(2);
        assertThat(alerts).extracting(DeadLetter::queue).containsExactlyInAnyOrder(queue, registered);
    }

    @Test
    @Timeout(100)
    void startUpDoesNotWaitForASilentBrokerThatNoListenerNeedsAndDeclaresOnceItAnswers() {
        String group = queue + ".billing";
        Link link = link();
        link.stall();
        // It would wait for the handshake for longer than this test may take.
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, link.port());
        factory.setVirtualHost(vhost);
        factory.getRabbitConnectionFactory().setHandshakeTimeout(600_000);

        retrying(
                        BY_HAND,
                        "secondwind.consumers.billing.topic=" + queue,
                        "secondwind.journal.enabled=true",
                        "secondwind.journal.retention=2d")
                .beans(factory)
                .listener(group, Calls.failing())
                .start();

        assertThat(client.exists(group)).isFalse();
        link.restore();
        await().until(() -> client.exists(group) && client.exists(group + ".retry.200ms"));
    }
}
