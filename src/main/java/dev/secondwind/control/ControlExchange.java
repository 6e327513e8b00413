package dev.secondwind.control;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * How this instance hears from the others on one broker: through an exclusive queue that goes away with its
 * connection. Control messages are lost while it is not connected, so they only speed up what can also be read from the
 * broker's queues.
 */
public final class ControlExchange {

    private static final Log log = LogFactory.getLog(ControlExchange.class);
    private static final String EXCHANGE = "secondwind.control";

    private final Broker broker;
    private final Map<String, Consumer<ControlMessage>> listeners = new ConcurrentHashMap<>();
    private final List<Runnable> connectors = new CopyOnWriteArrayList<>();
    private final ReentrantLock lock = new ReentrantLock();
    private final Set<String> bound = new HashSet<>();
    private @Nullable InstanceQueue instanceQueue;
    private int connections;

    private record InstanceQueue(AdminChannels admin, Channel channel, String queue) {}

    ControlExchange(Broker broker) {
        this.broker = broker;
    }

    /** From the next {@link #connect} on. The listener runs on an I/O thread, and must not block. */
    public void listen(String topic, Consumer<ControlMessage> listener) {
        listeners.put(topic, listener);
        connectNeeded();
    }

    /** The task runs when {@link #connect} has work again: the channel has closed, or a topic is new. It must not block. */
    public void onConnectNeeded(Runnable task) {
        connectors.add(task);
    }

    /** Connects unless it is connected, and returns a number that changes whenever messages may have been missed. */
    public int connect() {
        lock.lock();
        try {
            InstanceQueue current = instanceQueue;
            if (current == null || !current.channel().isOpen()) {
                close();
                current = open();
                instanceQueue = current;
                connections++;
            }
            String queue = current.queue();
            for (String topic : listeners.keySet()) {
                if (bound.add(topic)) {
                    AdminChannels.on(current.channel(), channel -> channel.queueBind(queue, EXCHANGE, topic));
                }
            }
            return connections;
        } finally {
            lock.unlock();
        }
    }

    /** Does not block. The result tells when every listening instance has the message in its queue. */
    public ConfirmedPublishes send(String topic, ControlMessage message) {
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        publishes.add(new Destination(EXCHANGE, topic, EXCHANGE), message.raw());
        return publishes;
    }

    void close() {
        lock.lock();
        try {
            if (instanceQueue != null) {
                instanceQueue.admin().close();
            }
            instanceQueue = null;
            bound.clear();
        } finally {
            lock.unlock();
        }
    }

    private InstanceQueue open() {
        AdminChannels admin = new AdminChannels(broker.factory());
        try {
            String queue = "secondwind.instance." + UUID.randomUUID();
            return AdminChannels.on(admin.open(), channel -> {
                channel.exchangeDeclare(EXCHANGE, "direct", true);
                channel.queueDeclare(
                        queue, false, true, true, Map.of(Arguments.TYPE, "classic", "x-max-length", 10_000));
                channel.basicConsume(
                        queue,
                        true,
                        (tag, delivery) -> receive(
                                delivery.getEnvelope().getRoutingKey(),
                                new RawMessage(delivery.getProperties(), delivery.getBody())),
                        tag -> Threads.detached("secondwind-close", this::close));
                channel.addShutdownListener(signal -> connectNeeded());
                return new InstanceQueue(admin, channel, queue);
            });
        } catch (RuntimeException e) {
            admin.close();
            throw e;
        }
    }

    private void connectNeeded() {
        connectors.forEach(Runnable::run);
    }

    private void receive(String topic, RawMessage raw) {
        try {
            listeners.getOrDefault(topic, message -> {}).accept(ControlMessage.read(raw));
        } catch (RuntimeException e) {
            log.debug("Ignored a message that cannot be read", e);
        }
    }
}
