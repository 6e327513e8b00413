package dev.secondwind.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageTrace;
import dev.secondwind.config.Catalog;
import dev.secondwind.envelope.Instance;
import dev.secondwind.envelope.Text;
import dev.secondwind.publish.OwnConnection;
import dev.secondwind.topology.AppDeclarations;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** The journal of one virtual host. It closes as a bean, and so after the consumers and the sender have said their last. */
public final class StreamJournal implements MessageJournal, SmartInitializingSingleton, AutoCloseable {

    private static final int LARGEST_PAGE = 1_000;
    private static final Instant LATEST = Instant.parse("9999-12-31T23:59:59Z");
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    private final Streams streams;
    private final JournalWriter writer;
    private final Reporter reporter;

    /** Each question holds up to a prefetch of records. */
    private final Semaphore questions = new Semaphore(3, true);

    public StreamJournal(
            ConnectionFactory factory,
            JournalSettings settings,
            Instance instance,
            Environment environment,
            Catalog catalog,
            AppDeclarations app,
            GroupQueue.Finder otherGroups) {
        ConnectionFactory home = OwnConnection.target(factory);
        Source source = new Source(UUID.randomUUID().toString().substring(24), instance.application(), instance.host());
        BusinessKeys businessKeys = new BusinessKeys(environment, catalog);
        Predicate<ConnectionFactory> isHome = other -> other == home || leadToOneVirtualHost(home, other);
        Declarations declarations = new Declarations(catalog, app, otherGroups, isHome);
        this.streams = new Streams(home, settings, app, catalog.declares());
        this.writer = new JournalWriter(source, streams, declarations::roster);
        this.reporter = new Reporter(isHome, writer, declarations, businessKeys);
    }

    public Reporter reporter() {
        return reporter;
    }

    /** How many events this instance has lost since it started. */
    public long dropped() {
        return writer.dropped();
    }

    @Override
    public void afterSingletonsInstantiated() {
        streams.declare();
        writer.start();
    }

    @Override
    public MessageTrace find(String id) {
        requireName("id", id);
        Assert.isTrue(id.getBytes(UTF_8).length <= 255, "id must be at most 255 bytes");
        return ask(inquiry -> Lookup.find(inquiry, id));
    }

    @Override
    public Page search(Search search) {
        Assert.isTrue(search.businessKey() != null || search.topic() != null, "businessKey or topic is required");
        if (search.businessKey() != null) {
            requireName("businessKey", search.businessKey());
        }
        // The empty topic is the default exchange.
        if (search.topic() != null && !search.topic().isEmpty()) {
            requireName("topic", search.topic());
        }
        Assert.isTrue(search.size() >= 1 && search.size() <= LARGEST_PAGE, "size must be from 1 to " + LARGEST_PAGE);
        requireTime("from", search.from());
        requireTime("to", search.to());
        Assert.isTrue(
                search.from() == null || search.to() == null || search.from().isBefore(search.to()),
                "from must be before to");
        return ask(new Listing(search)::read);
    }

    @Override
    public List<GroupReport> groups() {
        return ask(Groups::report);
    }

    @Override
    public void close() {
        writer.close();
        streams.close();
    }

    private <T> T ask(Function<Inquiry, T> question) {
        try {
            if (!questions.tryAcquire(LONGEST_WAIT.toNanos(), NANOSECONDS)) {
                throw new AmqpException("The journal is busy with other questions");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AmqpException("Interrupted while waiting to read the journal", e);
        }
        try (Inquiry inquiry = new Inquiry(streams.reading(), writer.flush())) {
            return question.apply(inquiry);
        } finally {
            questions.release();
        }
    }

    /** Each virtual host has a journal of its own, and this instance writes to one. */
    private static boolean leadToOneVirtualHost(ConnectionFactory one, ConnectionFactory other) {
        return one.getPort() == other.getPort()
                && Objects.equals(one.getHost(), other.getHost())
                && Objects.equals(one.getVirtualHost(), other.getVirtualHost())
                && Set.copyOf(OwnConnection.addresses(one)).equals(Set.copyOf(OwnConnection.addresses(other)));
    }

    private static void requireName(String parameter, String value) {
        Assert.isTrue(StringUtils.hasText(value), parameter + " must not be blank");
        Assert.isTrue(
                value.equals(Text.line(value, BusinessKeys.LONGEST)),
                "%s must be at most %d characters, none of them a control character"
                        .formatted(parameter, BusinessKeys.LONGEST));
    }

    private static void requireTime(String parameter, @Nullable Instant time) {
        Assert.isTrue(
                time == null || (!time.isBefore(Instant.EPOCH) && !time.isAfter(LATEST)),
                parameter + " must be in the years 1970 to 9999");
    }
}
