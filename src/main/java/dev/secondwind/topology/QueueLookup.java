package dev.secondwind.topology;

import com.rabbitmq.client.Connection;
import dev.secondwind.broker.admin.AdminChannels;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.amqp.core.Queue;

/** Reads a queue's arguments on a connection of the caller's choice, where {@link Topology} uses the listeners'. */
public final class QueueLookup {

    private final boolean declare;
    private final PassiveDeclares passiveDeclares = new PassiveDeclares();

    /** The best guess for the next time, as the broker logs an error for each wrong one. */
    private final Map<String, Map<String, Object>> last = new ConcurrentHashMap<>();

    /** @param declare whether it may ask, which takes a declare that changes nothing */
    public QueueLookup(boolean declare) {
        this.declare = declare;
    }

    /** Empty if the queue does not exist or the broker will not tell. */
    public Map<String, Object> arguments(Connection connection, String queue, Map<String, Object> guess)
            throws IOException {
        try (AdminChannels admin = new AdminChannels(connection)) {
            Queue declared = declare && passiveDeclares.lookForQueue(admin, queue) == PassiveDeclares.Presence.PRESENT
                    ? QueueProbe.describe(admin, queue, last.getOrDefault(queue, guess), passiveDeclares)
                    : null;
            if (declared == null) {
                return Map.of();
            }
            last.put(queue, declared.getArguments());
            return declared.getArguments();
        }
    }
}
