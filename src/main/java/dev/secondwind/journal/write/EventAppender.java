package dev.secondwind.journal.write;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.concurrent.Signal;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalFormat;
import dev.secondwind.journal.format.JournalRecord;
import dev.secondwind.journal.format.JournalRecord.Checkpoint;
import dev.secondwind.journal.format.JournalRecord.EventBatch;
import dev.secondwind.journal.format.JournalRecord.OffsetMarker;
import dev.secondwind.journal.format.JournalRecord.QueueList;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.stream.JournalStreams;
import dev.secondwind.journal.stream.StreamReader;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.policy.Durations;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Moves the buffered events into the streams. It writes events only while a stored checkpoint tells readers to look for them,
 * so the index never hides one, even after a crash. One thread calls it; confirms come on another.
 */
final class EventAppender {

    private static final Log log = LogFactory.getLog(EventAppender.class);

    private static final long QUEUE_LIST_INTERVAL_MILLIS =
            Duration.ofMinutes(30).toMillis();
    private static final long DROP_REPORT_MILLIS = 2_000;
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int BATCH_EVENTS = 512;
    private static final int MAX_UNCONFIRMED_BATCHES = 32;

    private final WriterIdentity source;
    private final JournalStreams streams;
    private final EventBuffer buffer;
    private final Supplier<List<DeclaredQueue>> declaredQueues;
    private final LongSupplier clock;
    private final Semaphore confirmSlots = new Semaphore(MAX_UNCONFIRMED_BATCHES);
    private final Signal confirms = new Signal();
    private final RateLimitedLog dropLog = new RateLimitedLog(log::warn);

    private PendingCheckpoint pending = new PendingCheckpoint();
    private long from;
    private long markers;
    private boolean open;
    private long lastCheckpoint;
    private long lastQueueList;
    private final AtomicLong reportedDrops = new AtomicLong();
    private volatile boolean declarationsChanged = true;
    private volatile @Nullable String lastFailure;

    EventAppender(
            WriterIdentity source,
            JournalStreams streams,
            EventBuffer buffer,
            Supplier<List<DeclaredQueue>> declaredQueues,
            LongSupplier clock) {
        this.source = source;
        this.streams = streams;
        this.buffer = buffer;
        this.declaredQueues = declaredQueues;
        this.clock = clock;
    }

    void declarationsChanged() {
        declarationsChanged = true;
    }

    /** Why the last write failed; null if it did not. */
    @Nullable
    String lastFailure() {
        return lastFailure;
    }

    /** Those that no checkpoint has told of yet. */
    long unreportedDrops() {
        return buffer.dropped() - reportedDrops.get();
    }

    /** Returns at the limit, too. */
    void awaitConfirms(Duration limit) {
        confirms.awaitWhile(() -> !isConfirmed(), limit);
    }

    boolean isConfirmed() {
        return confirmSlots.availablePermits() == MAX_UNCONFIRMED_BATCHES;
    }

    /** Writes the events that wait now, and returns whether that worked. If not, they go on waiting. */
    boolean write(boolean stopping) {
        try {
            int waiting = buffer.size();
            if (lastFailure != null) {
                recover();
            } else if (declarationsChanged || isCheckpointDue() || (waiting > 0 && !open)) {
                checkpoint(waiting > 0 || !pending.isEmpty(), false);
            }
            for (; waiting > 0 && lastFailure == null; waiting -= BATCH_EVENTS) {
                if (pending.isFull() || isCheckpointDue()) {
                    checkpoint(true, false);
                }
                writeBatch(Math.min(waiting, BATCH_EVENTS));
            }
            if (stopping) {
                checkpoint(false, true);
            }
        } catch (IOException | RuntimeException e) {
            recordFailure(e);
        }
        return lastFailure == null;
    }

    private void recover() throws IOException {
        streams.repair();
        // The index may be a new one.
        declarationsChanged = true;
        checkpoint(true, false);
        lastFailure = null;
        log.info("The journal is written again");
    }

    private boolean isCheckpointDue() {
        long since = clock.getAsLong() - lastCheckpoint;
        return since < 0 || since >= (unreportedDrops() > 0 ? DROP_REPORT_MILLIS : Checkpoint.INTERVAL.toMillis());
    }

    private void writeBatch(int size) throws IOException {
        try {
            if (!confirmSlots.tryAcquire(TIMEOUT.toNanos(), NANOSECONDS)) {
                throw new IOException("no confirm came for " + Durations.name(TIMEOUT));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the application is shutting down", e);
        }
        List<JournalEvent> events = buffer.take(size);
        events.forEach(pending::add);
        var unused = streams.publish(JournalSettings.EVENTS, JournalFormat.write(new EventBatch(source, events)))
                .whenComplete((confirmed, failure) -> {
                    if (failure instanceof JournalStreams.RefusedException refused) {
                        recordFailure(refused);
                        if (refused.permanent) {
                            buffer.drop(events.size());
                        } else {
                            // If it was stored after all, readers see each event twice and keep one.
                            events.forEach(buffer::add);
                        }
                    }
                    confirmSlots.release();
                    confirms.changed();
                });
    }

    /** Changes nothing unless it is stored, so the next one covers whatever this one would have. */
    private void checkpoint(boolean more, boolean stopping) throws IOException {
        long now = clock.getAsLong();
        long to = -1;
        // The first one always leaves an offset marker, as a reader cannot tell an empty stream from a slow one.
        if (more || !pending.isEmpty() || markers == 0) {
            // It follows our batches on their channel, so it has a later offset than any of them.
            to = StreamReader.locate(
                    streams.readConnection(),
                    JournalSettings.EVENTS,
                    JournalFormat.write(new OffsetMarker(source, ++markers)),
                    body -> streams.publish(JournalSettings.EVENTS, body));
        }
        if (declarationsChanged || now - lastQueueList >= QUEUE_LIST_INTERVAL_MILLIS) {
            declarationsChanged = false;
            index(new QueueList(source, declaredQueues.get()));
            lastQueueList = now;
        }
        long dropped = unreportedDrops();
        index(new Checkpoint(
                source,
                now,
                more ? now + Checkpoint.INTERVAL.toMillis() : 0,
                stopping,
                // Offsets start again in a stream that was deleted.
                pending.isEmpty() ? Math.max(0, to) : from <= to ? from : 0,
                to,
                Math.min(pending.earliest, pending.latest),
                pending.latest,
                dropped,
                pending.terms()));
        if (dropped > 0) {
            dropLog.log("losses of journal events", () -> "The journal dropped %d events".formatted(dropped), () -> "");
        }
        reportedDrops.addAndGet(dropped);
        pending = new PendingCheckpoint();
        from = to;
        open = more;
        lastCheckpoint = now;
    }

    private void index(JournalRecord stored) throws IOException {
        try {
            streams.publish(JournalSettings.INDEX, JournalFormat.write(stored)).get(TIMEOUT.toNanos(), NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException(
                    String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()), e);
        } catch (TimeoutException e) {
            throw new IOException("no confirm came for " + Durations.name(TIMEOUT), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the application is shutting down", e);
        }
    }

    private void recordFailure(Exception cause) {
        String why = SafeText.line(requireNonNullElse(cause.getMessage(), cause.toString()), 300);
        if (lastFailure == null) {
            log.warn(
                    "The journal cannot be written (%s). Messages flow as usual; up to %d events wait, and further ones are dropped"
                            .formatted(why, EventBuffer.CAPACITY));
        }
        lastFailure = why;
    }
}
