package dev.secondwind.operations.queues;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** The queue that remembers which dead-letter queues and routing keys were configured, as AMQP cannot list either. */
final class RouteRecords {

    static final String NAME = "secondwind.routes";

    private static final String LOCK = "secondwind.lock.routes";

    /** A classic queue has no delivery limit, which every start would use up. */
    private static final Map<String, Object> CLASSIC = Map.of(Arguments.TYPE, "classic");

    private RouteRecords() {}

    /**
     * Replaces the records by what the function makes of them. The queue is declared for the first one.
     *
     * @throws org.springframework.amqp.AmqpException also while another instance does this
     */
    static void update(Broker broker, AdminChannels admin, UnaryOperator<Set<ControlMessage>> change) {
        if (admin.find(NAME) == null) {
            if (change.apply(new LinkedHashSet<>()).isEmpty()) {
                return;
            }
            admin.call(channel -> channel.queueDeclare(NAME, true, false, false, CLASSIC));
        }
        broker.topology().keepAlive(NAME);
        admin.call(channel -> channel.queueDeclare(LOCK, false, true, false, CLASSIC));
        Channel channel = admin.open();
        try {
            Map<Long, ControlMessage> held = read(channel);
            Set<ControlMessage> wanted = new LinkedHashSet<>(change.apply(new LinkedHashSet<>(held.values())));
            held.values().removeIf(wanted::remove);
            wanted.forEach(route -> ConfirmedPublishes.store(broker, Destination.queue(NAME), route.raw()));
            held.keySet()
                    .forEach(tag -> AdminChannels.on(channel, open -> {
                        open.basicAck(tag, false);
                        return true;
                    }));
        } finally {
            admin.close(channel);
            admin.call(open -> open.queueDelete(LOCK));
        }
    }

    private static Map<Long, ControlMessage> read(Channel channel) {
        Map<Long, ControlMessage> held = new HashMap<>();
        for (GetResponse one; (one = AdminChannels.on(channel, open -> open.basicGet(NAME, false))) != null; ) {
            held.put(
                    one.getEnvelope().getDeliveryTag(),
                    ControlMessage.read(new RawMessage(one.getProps(), one.getBody())));
        }
        return held;
    }
}
