package dev.secondwind.journal.stream;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.NoOpMetricsCollector;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.DedicatedConnection;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Publisher;
import dev.secondwind.publish.Refusal;
import dev.secondwind.topology.AppDeclarations;
import dev.secondwind.topology.Topology;
import dev.secondwind.topology.TopologyException;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** The way to the two streams, over connections that no consumer and no retry depends on. */
public final class JournalStreams {

    private static final Log log = LogFactory.getLog(JournalStreams.class);

    private static final BasicProperties PROPERTIES = new BasicProperties.Builder()
            .contentType("application/vnd.secondwind.journal")
            .deliveryMode(2)
            .build();

    private final JournalSettings settings;
    private final DedicatedConnection connection;
    private final Topology topology;
    private final Publisher publisher;

    /** A publish that the broker did not confirm. */
    public static final class RefusedException extends IOException {
        private static final long serialVersionUID = 1L;

        /** Whether trying the same bytes again is futile. */
        public final boolean permanent;

        RefusedException(Refusal refusal) {
            super(refusal.detail());
            this.permanent = refusal.kind() == Refusal.Kind.UNACCEPTABLE;
        }
    }

    public JournalStreams(
            ConnectionFactory applications, JournalSettings settings, AppDeclarations app, boolean declare) {
        this.settings = settings;
        this.connection = new DedicatedConnection(applications, "secondwind-journal", List.of(), client -> {
            // The application's meters count its own messages.
            client.setMetricsCollector(new NoOpMetricsCollector());
            client.setChannelRpcTimeout(10_000);
        });
        this.topology = new Topology(connection.factory(), app, declare);
        this.publisher = new Publisher(connection.factory(), queue -> {});
    }

    /** @throws TopologyException only if the streams exist with other limits than the user has set */
    public void declare() {
        try {
            topology.declare(settings.streams(Set.of()));
        } catch (IOException | TopologyException e) {
            log.debug("Could not declare the journal; its writer will say so", e);
            return;
        }
        try {
            if (!settings.chosen().isEmpty()) {
                topology.declare(settings.streams(settings.chosen()));
            }
        } catch (IOException e) {
            log.debug("Could not check the journal's limits", e);
        } catch (TopologyException e) {
            throw new TopologyException("secondwind.journal: " + e.getMessage());
        }
    }

    public void repair() {
        topology.repairAll();
    }

    /** @throws AmqpException if the broker cannot be reached */
    public com.rabbitmq.client.Connection readConnection() {
        try (Connection shared = connection.factory().createConnection()) {
            return shared.getDelegate();
        }
    }

    /** The future completes on an I/O thread, with {@link RefusedException} if it fails. */
    public CompletableFuture<Boolean> publish(String stream, byte[] body) {
        CompletableFuture<Boolean> confirmed = new CompletableFuture<>();
        Destination destination = Destination.queue(stream);
        RawMessage content = new RawMessage(PROPERTIES, body);
        publisher.publish(new PublishRequest() {
            @Override
            public Destination destination() {
                return destination;
            }

            @Override
            public RawMessage content() {
                return content;
            }

            @Override
            public void stored() {
                confirmed.complete(true);
            }

            @Override
            public boolean refused(Refusal refusal) {
                confirmed.completeExceptionally(new RefusedException(refusal));
                return false;
            }
        });
        return confirmed;
    }

    public void close() {
        publisher.close();
        DedicatedConnection.await(connection.close());
    }
}
