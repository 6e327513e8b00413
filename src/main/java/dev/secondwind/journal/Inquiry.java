package dev.secondwind.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.envelope.Traces;
import dev.secondwind.journal.Stored.Batch;
import dev.secondwind.journal.Stored.Checkpoint;
import dev.secondwind.journal.Survey.Stretch;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.rabbit.connection.RabbitUtils;

/** The reading that one question needs. A stream that cannot be read becomes a warning, as a part of an answer still helps. */
final class Inquiry implements AutoCloseable {

    /** Ready messages and consumers. */
    record Depth(long messages, int consumers) {}

    private interface Read {
        void run() throws IOException;
    }

    private final Connection connection;
    private final Set<String> warnings;
    private final Set<String> broken = new HashSet<>();
    private final Map<String, Optional<Depth>> depths = new HashMap<>();
    private @Nullable Channel probe;
    private long end = -1;
    private long unreadable;

    Inquiry(Connection connection, List<String> warnings) {
        this.connection = connection;
        this.warnings = new LinkedHashSet<>(warnings);
    }

    Survey survey(Predicate<Checkpoint> wanted) {
        Survey survey = new Survey(wanted, System.currentTimeMillis());
        String index = JournalSettings.INDEX;
        attempt(
                index,
                () -> Tap.read(connection, index, 0, Tap.end(connection, index), body -> decode(body, survey::accept)));
        return survey;
    }

    /** Returns a reader of stretches that passes over the offsets which it has seen. */
    Consumer<Stretch> scan(BiConsumer<Source, Event> visitor) {
        Offsets seen = new Offsets();
        String events = JournalSettings.EVENTS;
        return stretch -> attempt(events, () -> {
            if (end < 0) {
                end = Tap.end(connection, events);
            }
            // An instance can only be ahead of a stream that was deleted and began again.
            long from = stretch.from() > end && stretch.to() == Long.MAX_VALUE ? 0 : Math.max(0, stretch.from());
            for (Offsets.Range range : seen.add(from, Math.min(stretch.to(), end))) {
                Tap.read(
                        connection,
                        events,
                        range.from(),
                        range.to(),
                        body -> decode(body, stored -> {
                            if (stored instanceof Batch batch) {
                                batch.events().forEach(event -> visitor.accept(batch.source(), event));
                            }
                        }));
            }
        });
    }

    /** Since when the journal is whole; null if that cannot be told. */
    @Nullable
    Instant reach(Survey survey) {
        AtomicReference<@Nullable Instant> reach = new AtomicReference<>(survey.start());
        Instant indexed = reach.get();
        if (indexed != null) {
            attempt(JournalSettings.EVENTS, () -> {
                long first = Tap.first(connection, JournalSettings.EVENTS);
                if (first > 0) {
                    // The index outlasts the events, and knows when they were written.
                    AtomicLong since = new AtomicLong(indexed.toEpochMilli());
                    survey(point -> {
                        if (point.from() < first) {
                            since.accumulateAndGet(point.at(), Math::max);
                        }
                        return false;
                    });
                    reach.set(Instant.ofEpochMilli(since.get()));
                }
            });
        }
        return reach.get();
    }

    /** Null if the queue does not exist, or may not be looked at. */
    @Nullable
    Depth depth(String queue) {
        return depths.computeIfAbsent(queue, this::probe).orElse(null);
    }

    void warn(String warning) {
        warnings.add(warning);
    }

    /** Why an answer about the time from {@code since} on may be incomplete. */
    List<String> warnings(Survey survey, long since) {
        List<String> all = new ArrayList<>(warnings);
        if (unreadable > 0) {
            all.add("Some records were skipped, as they are damaged or from a later release.");
        }
        all.addAll(survey.warnings(since));
        return all;
    }

    @Override
    public void close() {
        RabbitUtils.closeChannel(probe);
    }

    private Optional<Depth> probe(String queue) {
        if (queue.isEmpty() || queue.getBytes(UTF_8).length > 255) {
            return Optional.empty();
        }
        try {
            if (probe == null || !probe.isOpen()) {
                probe = connection.createChannel();
            }
            AMQP.Queue.DeclareOk state = probe.queueDeclarePassive(queue);
            return Optional.of(new Depth(state.getMessageCount(), state.getConsumerCount()));
        } catch (IOException | ShutdownSignalException e) {
            if (e.getCause() instanceof ShutdownSignalException signal && !signal.isHardError()) {
                return Optional.empty();
            }
            throw new AmqpException("The broker did not say how deep '%s' is".formatted(queue), e);
        }
    }

    private void decode(byte[] body, Consumer<Stored> visitor) {
        Stored stored = Format.read(body);
        if (stored == null) {
            unreadable++;
        } else {
            visitor.accept(stored);
        }
    }

    private void attempt(String stream, Read read) {
        try {
            if (!broken.contains(stream)) {
                read.run();
            }
        } catch (IOException | ShutdownSignalException e) {
            broken.add(stream);
            warn("The journal could not be read to its end (%s).".formatted(Traces.message(e)));
        }
    }
}
