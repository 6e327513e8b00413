package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.admin.AdminChannels;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Asks the broker about queues and exchanges, and logs once for each what it will not tell. */
final class PassiveDeclares {

    private static final Log log = LogFactory.getLog(PassiveDeclares.class);

    enum Presence {
        PRESENT,
        MISSING,
        /** From RabbitMQ 4.2.6, even the question needs a permission. */
        FORBIDDEN
    }

    private final Map<String, Set<String>> logged = new ConcurrentHashMap<>();

    Presence lookForQueue(AdminChannels admin, String name) throws IOException {
        return look(admin, "queue", name, channel -> channel.queueDeclarePassive(name));
    }

    Presence look(AdminChannels admin, String kind, String name, AdminChannels.Command passiveDeclare)
            throws IOException {
        AMQP.Channel.Close refusal = admin.attempt(passiveDeclare);
        int code = refusal == null ? 0 : refusal.getReplyCode();
        if (refusal != null && code == AMQP.ACCESS_REFUSED) {
            once(
                    name,
                    kind,
                    "Cannot tell whether the %s '%s' exists: %s. Grant the broker user the read permission on it"
                            .formatted(kind, name, refusal.getReplyText()));
            return Presence.FORBIDDEN;
        }
        return code == AMQP.NOT_FOUND ? Presence.MISSING : Presence.PRESENT;
    }

    void unreadable(String queue, String why) {
        once(
                queue,
                "arguments",
                "Cannot read the arguments of the queue '%s', so it is taken to have none. Describe it with a Queue bean if it has some, such as x-single-active-consumer. The broker's answer: %s"
                        .formatted(queue, why));
    }

    void cannotRenew(String queue, String refusal) {
        once(
                queue,
                "renewal",
                "Cannot keep the queue '%s' from expiring: %s. If the broker has an expires policy, grant the broker user the read permission on it"
                        .formatted(queue, refusal));
    }

    void forget(Set<String> names) {
        logged.keySet().removeAll(names);
    }

    private void once(String name, String topic, String line) {
        if (logged.computeIfAbsent(name, key -> ConcurrentHashMap.newKeySet()).add(topic)) {
            log.warn(line);
        }
    }
}
