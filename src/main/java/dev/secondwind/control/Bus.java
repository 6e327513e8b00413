package dev.secondwind.control;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Raw;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Threads;
import dev.secondwind.topology.Arguments;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * This instance's ear on one broker: an exclusive queue that goes away with its connection. Notes are lost while it is
 * not connected, so they only speed up what can also be read from the broker's queues.
 */
public final class Bus {

    private static final Log log = LogFactory.getLog(Bus.class);
    private static final String EXCHANGE = "secondwind.control";

    private final Broker broker;
    private final Map<String, Consumer<Note>> listeners = new ConcurrentHashMap<>();
    private final ReentrantLock lock = new ReentrantLock();
    private final Set<String> bound = new HashSet<>();
    private @Nullable Inbox inbox;
    private int connections;

    private record Inbox(Wire wire, Channel channel, String queue) {}

    Bus(Broker broker) {
        this.broker = broker;
    }

    /** From the next {@link #connect} on. The listener runs on an I/O thread, and must not block. */
    public void listen(String topic, Consumer<Note> listener) {
        listeners.put(topic, listener);
    }

    /** Connects unless it is connected, and returns a number that changes whenever notes may have been missed. */
    public int connect() {
        lock.lock();
        try {
            Inbox current = inbox;
            if (current == null || !current.channel().isOpen()) {
                close();
                current = open();
                inbox = current;
                connections++;
            }
            String queue = current.queue();
            for (String topic : listeners.keySet()) {
                if (bound.add(topic)) {
                    Wire.on(current.channel(), channel -> channel.queueBind(queue, EXCHANGE, topic));
                }
            }
            return connections;
        } finally {
            lock.unlock();
        }
    }

    /** Does not block. The result tells when every listening instance has the note in its queue. */
    public Shipment send(String topic, Note note) {
        Shipment shipment = new Shipment(broker);
        shipment.add(new Destination(EXCHANGE, topic, EXCHANGE), note.raw());
        return shipment;
    }

    void close() {
        lock.lock();
        try {
            if (inbox != null) {
                inbox.wire().close();
            }
            inbox = null;
            bound.clear();
        } finally {
            lock.unlock();
        }
    }

    private Inbox open() {
        Wire wire = new Wire(broker);
        try {
            String queue = "secondwind.instance." + UUID.randomUUID();
            return Wire.on(wire.open(), channel -> {
                channel.exchangeDeclare(EXCHANGE, "direct", true);
                channel.queueDeclare(
                        queue, false, true, true, Map.of(Arguments.TYPE, "classic", "x-max-length", 10_000));
                channel.basicConsume(
                        queue,
                        true,
                        (tag, delivery) -> hear(
                                delivery.getEnvelope().getRoutingKey(),
                                new Raw(delivery.getProperties(), delivery.getBody())),
                        tag -> Threads.detached("secondwind-close", this::close));
                return new Inbox(wire, channel, queue);
            });
        } catch (RuntimeException e) {
            wire.close();
            throw e;
        }
    }

    private void hear(String topic, Raw message) {
        try {
            listeners.getOrDefault(topic, note -> {}).accept(Note.read(message));
        } catch (RuntimeException e) {
            log.debug("Ignored a note that cannot be read", e);
        }
    }
}
