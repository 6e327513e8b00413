package dev.secondwind.journal.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalFormat;
import dev.secondwind.journal.format.JournalRecord;
import dev.secondwind.journal.format.JournalRecord.Checkpoint;
import dev.secondwind.journal.format.JournalRecord.EventBatch;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.query.IndexScan.IndexedRange;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.stream.StreamReader;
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

/** Reads the journal for one question. A stream that cannot be read becomes a warning, as a part of an answer still helps. */
final class JournalReader implements AutoCloseable {

    /** Ready messages and consumers. */
    record Depth(long messages, int consumers) {}

    private interface Read {
        void run() throws IOException;
    }

    private final Connection connection;
    private final EventMasker masker;
    private final QueueOverview overview;
    private final Set<String> warnings;
    private final Set<String> broken = new HashSet<>();
    private final Map<String, Optional<Depth>> depths = new HashMap<>();
    private @Nullable Channel probe;
    private long end = -1;
    private long unreadable;

    JournalReader(Connection connection, List<String> warnings, EventMasker masker, QueueOverview overview) {
        this.masker = masker;
        this.overview = overview;
        this.connection = connection;
        this.warnings = new LinkedHashSet<>(warnings);
    }

    IndexScan scanIndex(Predicate<Checkpoint> wanted) {
        IndexScan index = new IndexScan(wanted, System.currentTimeMillis());
        String stream = JournalSettings.INDEX;
        attempt(
                stream,
                () -> StreamReader.read(
                        connection,
                        stream,
                        0,
                        StreamReader.end(connection, stream),
                        body -> decode(body, index::accept)));
        return index;
    }

    /** Returns a reader of ranges that skips the offsets which it has seen. The visitor gets masked events. */
    Consumer<IndexedRange> scan(Predicate<JournalEvent> wanted, BiConsumer<WriterIdentity, JournalEvent> visitor) {
        OffsetRanges seen = new OffsetRanges();
        String events = JournalSettings.EVENTS;
        return range -> attempt(events, () -> {
            if (end < 0) {
                end = StreamReader.end(connection, events);
            }
            // An instance can only be ahead of a stream that was deleted and began again.
            long from = range.from() > end && range.to() == Long.MAX_VALUE ? 0 : Math.max(0, range.from());
            for (OffsetRanges.Range unseen : seen.add(from, Math.min(range.to(), end))) {
                StreamReader.read(
                        connection,
                        events,
                        unseen.from(),
                        unseen.to(),
                        body -> decode(body, stored -> {
                            if (stored instanceof EventBatch batch) {
                                batch.events().stream()
                                        .filter(wanted)
                                        .forEach(event ->
                                                visitor.accept(batch.source(), masker.of(batch.source(), event)));
                            }
                        }));
            }
        });
    }

    /** Since when the journal is whole; null if that cannot be told. */
    @Nullable
    Instant completeSince(IndexScan index) {
        AtomicReference<@Nullable Instant> completeSince = new AtomicReference<>(index.start());
        Instant indexed = completeSince.get();
        if (indexed != null) {
            attempt(JournalSettings.EVENTS, () -> {
                long first = StreamReader.first(connection, JournalSettings.EVENTS);
                if (first > 0) {
                    // The index outlasts the events, and knows when they were written.
                    AtomicLong since = new AtomicLong(indexed.toEpochMilli());
                    scanIndex(point -> {
                        if (point.from() < first) {
                            since.accumulateAndGet(point.at(), Math::max);
                        }
                        return false;
                    });
                    completeSince.set(Instant.ofEpochMilli(since.get()));
                }
            });
        }
        return completeSince.get();
    }

    /** Null if the queue does not exist, or may not be looked at. */
    @Nullable
    Depth depth(String queue) {
        return depths.computeIfAbsent(queue, this::probe).orElse(null);
    }

    boolean isPaused(String queue) {
        Depth depth = depth(queue);
        try {
            return depth != null && depth.consumers() == 0 && overview.paused().test(queue);
        } catch (AmqpException e) {
            warn("The broker did not say whether '%s' is paused (%s).".formatted(queue, StackTraces.message(e)));
            return false;
        }
    }

    List<QueueSummary> ownQueues() {
        return overview.queues().get();
    }

    EventMasker masker() {
        return masker;
    }

    void warn(String warning) {
        warnings.add(warning);
    }

    /** Why an answer about the time from {@code since} on may be incomplete. */
    List<String> warnings(IndexScan index, long since) {
        List<String> all = new ArrayList<>(warnings);
        all.replaceAll(masker.secrets()::mask);
        if (unreadable > 0) {
            all.add("Some records were skipped, as they are damaged or from a later release.");
        }
        all.addAll(index.warnings(since));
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

    private void decode(byte[] body, Consumer<JournalRecord> visitor) {
        JournalRecord stored = JournalFormat.read(body);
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
            warn("The journal could not be read to its end (%s).".formatted(StackTraces.message(e)));
        }
    }
}
