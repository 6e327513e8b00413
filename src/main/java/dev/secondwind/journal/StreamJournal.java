package dev.secondwind.journal;

import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageTrace;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.query.EventMasker;
import dev.secondwind.journal.query.JournalQueries;
import dev.secondwind.journal.query.QueueOverview;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.stream.JournalStreams;
import dev.secondwind.journal.write.BusinessKeys;
import dev.secondwind.journal.write.EventRecorder;
import dev.secondwind.journal.write.GroupQueue;
import dev.secondwind.journal.write.InstanceDeclarations;
import dev.secondwind.journal.write.JournalWriter;
import dev.secondwind.mask.Secrets;
import dev.secondwind.publish.DedicatedConnection;
import dev.secondwind.topology.AppDeclarations;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.Environment;

/** The journal of one virtual host. It closes as a bean, and so after the consumers and the sender have said their last. */
public final class StreamJournal implements MessageJournal, SmartLifecycle, AutoCloseable {

    private final JournalStreams streams;
    private final JournalWriter writer;
    private final EventRecorder recorder;
    private final JournalQueries queries;
    private final BooleanSupplier mayWaitForBroker;
    private volatile boolean started;

    public StreamJournal(
            ConnectionFactory factory,
            JournalSettings settings,
            ApplicationInstance instance,
            Environment environment,
            ConsumerCatalog catalog,
            AppDeclarations app,
            GroupQueue.Finder otherGroups,
            Secrets secrets,
            QueueOverview overview,
            BooleanSupplier mayWaitForBroker) {

        this.mayWaitForBroker = mayWaitForBroker;
        ConnectionFactory target = DedicatedConnection.target(factory);
        WriterIdentity source =
                new WriterIdentity(UUID.randomUUID().toString().substring(24), instance.application(), instance.host());
        BusinessKeys businessKeys = new BusinessKeys(environment, catalog, secrets);
        EventMasker masker = new EventMasker(secrets, businessKeys::isSecret, instance.application());
        Predicate<ConnectionFactory> onJournalHost = other -> other == target || leadToOneVirtualHost(target, other);
        InstanceDeclarations declarations = new InstanceDeclarations(catalog, app, otherGroups, onJournalHost);
        this.streams = new JournalStreams(target, settings, app, catalog.declares());
        this.writer = new JournalWriter(source, streams, declarations::declaredQueues);
        this.recorder = new EventRecorder(onJournalHost, writer, declarations, businessKeys);
        this.queries = new JournalQueries(streams, writer::flush, masker, overview);
    }

    public EventRecorder recorder() {
        return recorder;
    }

    /** How many events this instance has lost since it started. */
    public long dropped() {
        return writer.dropped();
    }

    @Override
    public void start() {
        if (mayWaitForBroker.getAsBoolean()) {
            streams.declare();
            writer.start(() -> {});
        } else {
            writer.start(streams::declare);
        }
        started = true;
    }

    /** It goes on until it is closed. */
    @Override
    public void stop() {}

    @Override
    public boolean isRunning() {
        return started;
    }

    /** Once the listeners are known, and before they start. */
    @Override
    public int getPhase() {
        return Brokers.PHASE + 3;
    }

    @Override
    public MessageTrace find(String id) {
        return queries.find(id);
    }

    @Override
    public Page search(Search search) {
        return queries.search(search);
    }

    @Override
    public List<GroupReport> groups() {
        return queries.groups();
    }

    @Override
    public void close() {
        writer.close();
        streams.close();
    }

    /** Each virtual host has a journal of its own, and this instance writes to one. */
    private static boolean leadToOneVirtualHost(ConnectionFactory one, ConnectionFactory other) {
        return one.getPort() == other.getPort()
                && Objects.equals(one.getHost(), other.getHost())
                && Objects.equals(one.getVirtualHost(), other.getVirtualHost())
                && Set.copyOf(DedicatedConnection.addresses(one))
                        .equals(Set.copyOf(DedicatedConnection.addresses(other)));
    }
}
