package dev.secondwind.container;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.internals.Internals;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;

class DirectMonitorTest extends BrokerTest {

    @ParameterizedTest
    @CsvSource({",500", "3000,3000"})
    void aDirectContainerLooksForLostConsumersOftenUnlessItsOwnerChoseAPace(Long chosen, long expected) {
        client.declare(queue);
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(vhost);
        DirectMessageListenerContainer container = new DirectMessageListenerContainer(factory);
        container.setQueueNames(queue);
        container.setMessageListener(message -> {});
        if (chosen != null) {
            container.setMonitorInterval(chosen);
        }

        app().beans(factory, container).start();

        assertThat(Internals.MONITOR_INTERVAL.<Long>get(container)).isEqualTo(expected);
    }
}
