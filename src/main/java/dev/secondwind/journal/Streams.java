package dev.secondwind.journal;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.NoOpMetricsCollector;
import dev.secondwind.envelope.Raw;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.OwnConnection;
import dev.secondwind.publish.Parcel;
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
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** The way to the two streams, over connections that no consumer and no retry depends on. */
final class Streams {

    private static final Log log = LogFactory.getLog(Streams.class);

    private static final BasicProperties PROPERTIES = new BasicProperties.Builder()
            .contentType("application/vnd.secondwind.journal")
            .deliveryMode(2)
            .build();

    private final JournalSettings settings;
    private final OwnConnection connection;
    private final Topology topology;
    private final Publisher publisher;

    /** A publish that the broker did not confirm. */
    static final class Refused extends IOException {
        private static final long serialVersionUID = 1L;

        /** Whether trying the same bytes again is futile. */
        final boolean forGood;

        Refused(Refusal refusal) {
            super(refusal.detail());
            this.forGood = refusal.kind() == Refusal.Kind.UNACCEPTABLE;
        }
    }

    Streams(ConnectionFactory applications, JournalSettings settings, AppDeclarations app, boolean declare) {
        this.settings = settings;
        this.connection = new OwnConnection(applications, "secondwind-journal", List.of());
        if (connection.factory() != applications && connection.factory() instanceof CachingConnectionFactory own) {
            // The application's meters count its own messages.
            own.getRabbitConnectionFactory().setMetricsCollector(new NoOpMetricsCollector());
            own.getRabbitConnectionFactory().setChannelRpcTimeout(10_000);
        }
        this.topology = new Topology(connection.factory(), app, declare);
        this.publisher = new Publisher(connection.factory(), queue -> {});
    }

    /** @throws TopologyException only if the streams exist with other limits than the user has set */
    void declare() {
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

    void repair() {
        topology.repairAll();
    }

    /** @throws AmqpException if the broker cannot be reached */
    com.rabbitmq.client.Connection reading() {
        try (Connection shared = connection.factory().createConnection()) {
            return shared.getDelegate();
        }
    }

    /** The future completes on an I/O thread, with {@link Refused} if it fails. */
    CompletableFuture<Boolean> publish(String stream, byte[] body) {
        CompletableFuture<Boolean> confirmed = new CompletableFuture<>();
        Destination destination = Destination.queue(stream);
        Raw content = new Raw(PROPERTIES, body);
        publisher.publish(new Parcel() {
            @Override
            public Destination destination() {
                return destination;
            }

            @Override
            public Raw content() {
                return content;
            }

            @Override
            public void stored() {
                confirmed.complete(true);
            }

            @Override
            public boolean refused(Refusal refusal) {
                confirmed.completeExceptionally(new Refused(refusal));
                return false;
            }
        });
        return confirmed;
    }

    void close() {
        publisher.close();
        OwnConnection.await(connection.close());
    }
}
