package dev.secondwind.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.hamcrest.Matchers.equalTo;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.GetResponse;
import com.rabbitmq.client.ShutdownSignalException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A bare AMQP connection that sees messages as they are on the wire, without Spring's conversions. Thread-safe. */
public final class Client implements AutoCloseable {

    public interface Work<T extends @Nullable Object> {
        T on(Channel channel) throws Exception;
    }

    private static final long CONFIRM_TIMEOUT_MILLIS = 60_000;
    private static final int CONFIRM_WINDOW = 5_000;

    private final Connection connection;

    public Client(int port, String vhost) {
        this(port, vhost, Rabbit.USER, Rabbit.PASSWORD);
    }

    public Client(int port, String vhost, String user, String password) {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setHost(Rabbit.HOST);
        factory.setPort(port);
        factory.setVirtualHost(vhost);
        factory.setUsername(user);
        factory.setPassword(password);
        factory.setAutomaticRecoveryEnabled(false);
        connection = Unchecked.get(() -> factory.newConnection("rig"));
    }

    /** Properties of a persistent message, to build on. */
    public static BasicProperties.Builder persistent() {
        return new BasicProperties.Builder().deliveryMode(2);
    }

    public static String text(GetResponse message) {
        return new String(message.getBody(), UTF_8);
    }

    /** A header's value as text, or null where the message has none of that name. */
    public static @Nullable String header(GetResponse message, String name) {
        Map<String, Object> headers = message.getProps().getHeaders();
        return headers == null ? null : Objects.toString(headers.get(name), null);
    }

    public Connection connection() {
        return connection;
    }

    /** Does anything on a channel of its own, so that a refusal harms no other call. */
    public <T extends @Nullable Object> T call(Work<T> work) {
        return Unchecked.get(() -> {
            Channel channel = connection.createChannel();
            try {
                return work.on(channel);
            } finally {
                channel.abort();
            }
        });
    }

    /** Declares a durable quorum queue. */
    public void declare(String queue) {
        declare(queue, Map.of());
    }

    /** Declares a durable queue, which is quorum unless the arguments give an x-queue-type. */
    public void declare(String queue, Map<String, ?> arguments) {
        Map<String, Object> all = new HashMap<>(arguments);
        all.putIfAbsent("x-queue-type", "quorum");
        call(channel -> channel.queueDeclare(queue, true, false, false, all));
    }

    /** Takes all of a queue's messages and gives them back, so many times. A quorum queue counts each as a delivery. */
    public void lookAt(String queue, int messages, int times) {
        for (int look = 0; look < times; look++) {
            call(channel -> {
                for (int i = 0; i < messages; i++) {
                    Waiting.await("a message in " + queue)
                            .pollInterval(Duration.ofMillis(1))
                            .until(() -> channel.basicGet(queue, false) != null);
                }
                return true;
            });
        }
        awaitDepth(queue, messages);
    }

    public void declareExchange(String exchange, String type) {
        call(channel -> channel.exchangeDeclare(exchange, type, true));
    }

    public void bind(String queue, String exchange, String routingKey) {
        call(channel -> channel.queueBind(queue, exchange, routingKey));
    }

    public void delete(String queue) {
        call(channel -> channel.queueDelete(queue));
    }

    public void publish(String queue, String text) {
        publish("", queue, text);
    }

    public void publish(String exchange, String routingKey, String text) {
        publish(exchange, routingKey, persistent().contentType("text/plain").build(), text.getBytes(UTF_8));
    }

    public void publish(String exchange, String routingKey, BasicProperties properties, byte[] body) {
        publish(exchange, routingKey, 1, index -> properties, index -> body);
    }

    /** Publishes numbered messages and awaits their confirms. Throws if the broker refuses or cannot route one. */
    public void publish(
            String exchange,
            String routingKey,
            int count,
            IntFunction<BasicProperties> properties,
            IntFunction<byte[]> body) {
        AtomicBoolean returned = new AtomicBoolean();
        call(channel -> {
            channel.confirmSelect();
            channel.addReturnListener(message -> returned.set(true));
            for (int index = 0; index < count; index++) {
                channel.basicPublish(exchange, routingKey, true, properties.apply(index), body.apply(index));
                if ((index + 1) % CONFIRM_WINDOW == 0 || index + 1 == count) {
                    channel.waitForConfirmsOrDie(CONFIRM_TIMEOUT_MILLIS);
                }
            }
            return count;
        });
        if (returned.get()) {
            throw new IllegalStateException("No queue matches '%s' on exchange '%s'".formatted(routingKey, exchange));
        }
    }

    /** Ready messages. Those that a consumer holds unacked are not counted. */
    public int depth(String queue) {
        return call(channel -> channel.queueDeclarePassive(queue)).getMessageCount();
    }

    public int consumers(String queue) {
        return call(channel -> channel.queueDeclarePassive(queue)).getConsumerCount();
    }

    public boolean exists(String queue) {
        return call(channel -> {
            try {
                channel.queueDeclarePassive(queue);
                return true;
            } catch (IOException e) {
                if (e.getCause() instanceof ShutdownSignalException signal
                        && signal.getReason() instanceof AMQP.Channel.Close close
                        && close.getReplyCode() == AMQP.NOT_FOUND) {
                    return false;
                }
                throw e;
            }
        });
    }

    /** Waits until the queue exists and has exactly this many ready messages. */
    public void awaitDepth(String queue, int expected) {
        Waiting.await(expected + " messages in " + queue)
                .until(() -> exists(queue) ? depth(queue) : -1, equalTo(expected));
    }

    /** Removes and returns the first message, or null if none is ready. */
    public @Nullable GetResponse poll(String queue) {
        return call(channel -> channel.basicGet(queue, true));
    }

    /** Waits for the queue and for a message in it, then removes and returns that message. */
    public GetResponse take(String queue) {
        return Waiting.await("a message in " + queue).until(() -> exists(queue) ? poll(queue) : null, Objects::nonNull);
    }

    public List<GetResponse> take(String queue, int count) {
        List<GetResponse> messages = new ArrayList<>();
        while (messages.size() < count) {
            messages.add(take(queue));
        }
        return messages;
    }

    @Override
    public void close() {
        connection.abort(5_000);
    }
}
