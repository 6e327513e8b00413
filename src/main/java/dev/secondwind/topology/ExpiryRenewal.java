package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.DefaultConsumer;
import dev.secondwind.broker.admin.AdminChannels;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.AbstractConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/**
 * Makes the broker count queues as used, so that {@code expires} does not delete them. A declare does that only for a
 * classic queue. A quorum queue wants a get or a consumer, and each message that those take uses up a delivery and loses
 * its place. So a consumer with no credit comes and goes. Used by one thread at a time.
 */
public final class ExpiryRenewal implements AutoCloseable {

    private static final Log log = LogFactory.getLog(ExpiryRenewal.class);

    /** Up to RabbitMQ 3.13, which has it for its AMQP 1.0 plugin. */
    private static final Map<String, Object> NO_CREDIT = Map.of("x-credit", Map.of("credit", 0L, "drain", false));

    /** The broker logs each refusal, and a permission is seldom granted soon. */
    private static final Duration AFTER_REFUSAL = Duration.ofMinutes(5);

    private final Topology topology;
    private final ConnectionFactory factory;
    private final Map<String, Long> refusedAt = new HashMap<>();
    private @Nullable Amqp10Connection amqp10;

    /** The AMQP 1.0 connection lasts as long as this connection of the factory's, so that it follows a change of credentials. */
    private @Nullable Connection openedBeside;

    /** Ends a round's tries, as each further queue would wait for the same failure. */
    private @Nullable String cannotConnect;

    private @Nullable String warned;

    public ExpiryRenewal(Topology topology, ConnectionFactory factory) {
        this.topology = topology;
        this.factory = factory;
    }

    /** Renews each queue that has no consumer, and returns the ready messages of each that exists. */
    public Map<String, Integer> renew(Collection<String> queues) throws IOException {
        refusedAt.values().removeIf(at -> System.nanoTime() - at > AFTER_REFUSAL.toNanos());
        cannotConnect = null;
        return topology.connected(admin -> {
            Map<String, Integer> depths = new HashMap<>();
            for (String queue : queues) {
                AMQP.Queue.DeclareOk found = topology.find(admin, queue);
                if (found != null) {
                    depths.put(queue, found.getMessageCount());
                    if (found.getConsumerCount() == 0 && !refusedAt.containsKey(queue) && cannotConnect == null) {
                        renew(admin, queue);
                    }
                }
            }
            return depths;
        });
    }

    @Override
    public void close() {
        if (amqp10 != null) {
            amqp10.close();
            amqp10 = null;
        }
    }

    private void renew(AdminChannels admin, String queue) throws IOException {
        Map<String, Object> server = admin.connection().getServerProperties();
        if (!"RabbitMQ".equals(String.valueOf(server.get("product")))) {
            // Another broker might ignore the credit, and send messages.
            return;
        }
        if (topology.isKnownAsAutoDelete(queue)) {
            // The consumer's going would delete it. It is classic, so the look has renewed it.
            return;
        }
        String refusal = String.valueOf(server.get("version")).startsWith("3.")
                ? consume(admin, queue)
                : attach(admin.connection(), queue);
        if (refusal != null && (refusal.contains("ACCESS_REFUSED") || refusal.contains("unauthorized-access"))) {
            refusedAt.put(queue, System.nanoTime());
            topology.passiveDeclares().cannotRenew(queue, refusal);
        } else if (refusal != null) {
            log.debug("Could not keep '" + queue + "' from expiring this time: " + refusal);
        }
    }

    private static @Nullable String consume(AdminChannels admin, String queue) throws IOException {
        AMQP.Channel.Close refusal = admin.attempt(channel ->
                channel.basicCancel(channel.basicConsume(queue, false, NO_CREDIT, new DefaultConsumer(channel))));
        return refusal == null ? null : refusal.getReplyText();
    }

    private @Nullable String attach(Connection beside, String queue) {
        if (!beside.equals(openedBeside)) {
            close();
        }
        boolean reused = amqp10 != null;
        Amqp10Connection open = reused ? amqp10 : connect(beside);
        if (open == null) {
            return null;
        }
        try {
            open.attachAndDetach(queue);
            return null;
        } catch (IOException e) {
            close();
            // The broker closes a connection that was silent for a minute.
            return reused ? attach(beside, queue) : String.valueOf(e.getMessage());
        }
    }

    private @Nullable Amqp10Connection connect(Connection beside) {
        try {
            if (!(factory instanceof AbstractConnectionFactory known)) {
                throw new IOException("a " + factory.getClass().getName() + " does not tell its settings");
            }
            amqp10 = Amqp10Connection.beside(beside, known.getRabbitConnectionFactory());
            openedBeside = beside;
            warned = null;
        } catch (IOException | RuntimeException e) {
            cannotConnect = e.toString();
            if (!cannotConnect.equals(warned)) {
                warned = cannotConnect;
                log.warn(
                        "Cannot open the AMQP 1.0 connection that keeps idle quorum queues from expiring (%s). If the broker has an expires policy, run: %s"
                                .formatted(cannotConnect, PolicyExemption.command(factory.getVirtualHost(), ".dlq")));
            }
        }
        return amqp10;
    }
}
