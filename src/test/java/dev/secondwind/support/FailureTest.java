package dev.secondwind.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.rig.App;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;

/** For tests of failing listeners: two short delays, so three calls and then the dead-letter queue. */
public abstract class FailureTest extends BrokerTest {

    protected final String errorQueue = queue + ".retry.error";
    protected final List<DeadLetter> alerts = new CopyOnWriteArrayList<>();

    /** An application whose dead-letter handler fills {@link #alerts}. */
    protected final App retrying(String... properties) {
        return app("secondwind.defaults.delays=100ms,200ms")
                .properties(properties)
                .beans((DeadLetterHandler) alerts::add);
    }

    /** Declares the queue, as an operator would, and starts an application that listens to it. */
    protected final ConfigurableApplicationContext listen(Calls calls, String... properties) {
        client.declare(queue);
        return retrying(properties).listener(queue, calls).start();
    }

    /** Waits for the alert with this number, from 1. */
    protected final DeadLetter awaitAlert(int number) {
        await().until(alerts::size, size -> size >= number);
        return alerts.get(number - 1);
    }

    /** Moves the dead letters with a real shovel, once there are so many. */
    protected final void replay(String from, String to, int count) {
        client.awaitDepth(from, count);
        management.moveMessages(vhost, from, to);
        await().until(() -> !management.isMoving(vhost));
    }

    protected final void publish(BasicProperties.Builder properties, String text) {
        client.publish("", queue, properties.build(), text.getBytes(UTF_8));
    }

    /** Stops the application, which hands back whatever it had not acked, and checks that there was nothing. */
    protected final void assertAllAcked(ConfigurableApplicationContext context, String... queues) {
        context.close();
        for (String name : queues) {
            await().until(() -> client.consumers(name) == 0);
            assertThat(client.depth(name)).as(name).isZero();
        }
    }

    protected static Health health(ApplicationContext context) {
        return context.getBean("secondwindHealthIndicator", HealthIndicator.class)
                .health();
    }

    protected static AbstractMessageListenerContainer container(ApplicationContext context) {
        return (AbstractMessageListenerContainer) context.getBean(RabbitListenerEndpointRegistry.class)
                .getListenerContainers()
                .iterator()
                .next();
    }
}
