package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.rig.Client;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

/**
 * A cancel gives back what is on its way to the consumer, and a message that was given back makes a consumer subscribe
 * again with a smaller window. Among many consumers, the two must not feed each other.
 */
@Isolated("A broker that others keep busy delivers later than its consumer can foresee")
class BusyConsumersTest extends ListenerTest {

    private static final int MESSAGES = 10_000;

    private final Set<String> handled = ConcurrentHashMap.newKeySet();
    private final AtomicInteger givenBack = new AtomicInteger();
    private final AtomicInteger redelivered = new AtomicInteger();

    class SlowAtFirst {
        @RabbitListener(queues = "${test.queue}", concurrency = "8")
        void on(Message message) {
            if (handled.size() < 16) {
                LockSupport.parkNanos(Duration.ofMillis(500).toNanos());
            }
            if (Boolean.TRUE.equals(message.getMessageProperties().isRedelivered())) {
                redelivered.incrementAndGet();
            }
            handled.add(text(message));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void resizingManyWindowsUsesUpNoDeliveries(String container) {
        management.setPolicy(vhost, "limit", ".*", Map.of("delivery-limit", 4));
        client.publish("", queue, MESSAGES, i -> Client.persistent().build(), i -> ("" + i).getBytes(UTF_8));
        start(new SlowAtFirst(), "spring.rabbitmq.listener.type=" + container);
        await().until(() -> handled.size() >= 16);

        await().pollInterval(Duration.ofMillis(10)).until(() -> !giveOneBack());

        await().until(handled::size, size -> size == MESSAGES);
        assertSettled(0);
        assertThat(givenBack).hasPositiveValue();
        assertThat(redelivered).hasValueLessThanOrEqualTo(givenBack.get());
    }

    /** As another consumer that stops does, but no message twice. False if the queue is empty. */
    private boolean giveOneBack() {
        return client.call(channel -> {
            GetResponse message = channel.basicGet(queue, false);
            if (message != null && message.getEnvelope().isRedeliver()) {
                handled.add(Client.text(message));
                channel.basicAck(message.getEnvelope().getDeliveryTag(), false);
            } else if (message != null) {
                givenBack.incrementAndGet();
                channel.basicNack(message.getEnvelope().getDeliveryTag(), false, true);
            }
            return message != null;
        });
    }
}
