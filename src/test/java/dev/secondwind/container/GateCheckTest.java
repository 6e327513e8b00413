package dev.secondwind.container;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;

class GateCheckTest extends BrokerTest {

    private final List<String> calls = new CopyOnWriteArrayList<>();

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aContainerWhoseConnectionFactoryIsReplacedStopsAndLosesNothing(boolean direct) {
        AbstractMessageListenerContainer container = start(direct);
        container.stop();
        for (int i = 0; i < 30; i++) {
            client.publish(queue, "order");
        }

        container.setConnectionFactory(factory());
        container.start();

        await().until(() -> !container.isActive() && client.consumers(queue) == 0);
        client.awaitDepth(queue, 30);
        assertThat(calls).isEmpty();
        logs.await("would get no retries, so its listener is stopped");
    }

    @Test
    void anotherWayOfSubscribingIsRefused() {
        AbstractMessageListenerContainer container = start(false);
        Channel channel = container.getConnectionFactory().createConnection().createChannel(false);

        assertThatIllegalStateException()
                .isThrownBy(() -> channel.basicConsume(queue, new DefaultConsumer(channel)))
                .withMessageContaining("Failures on '" + queue + "' would get no retries");

        await().until(() -> client.consumers(queue) == 0);
    }

    private AbstractMessageListenerContainer start(boolean direct) {
        client.declare(queue, Map.of("x-queue-type", "quorum", "x-delivery-limit", 4));
        ConnectionFactory factory = factory();
        AbstractMessageListenerContainer container =
                direct ? new DirectMessageListenerContainer(factory) : new SimpleMessageListenerContainer(factory);
        container.setQueueNames(queue);
        container.setMessageListener(message -> calls.add(new String(message.getBody(), StandardCharsets.UTF_8)));
        app().beans(factory, container).start();
        await().until(() -> client.consumers(queue) == 1);
        return container;
    }

    private ConnectionFactory factory() {
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(vhost);
        closeAfter(factory::destroy);
        return factory;
    }
}
