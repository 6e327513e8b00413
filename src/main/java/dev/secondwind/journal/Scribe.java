package dev.secondwind.journal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.envelope.Text;
import dev.secondwind.journal.Stored.Batch;
import dev.secondwind.journal.Stored.Checkpoint;
import dev.secondwind.journal.Stored.Mark;
import dev.secondwind.journal.Stored.Roster;
import dev.secondwind.log.StormLog;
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
 * Moves the backlog into the streams. It writes events only while a stored checkpoint tells readers to look for them,
 * so the index never hides one, even after a crash. One thread calls it; confirms come on another.
 */
final class Scribe {

    private static final Log log = LogFactory.getLog(Scribe.class);

    /** Bounds what a look-up reads beyond the index, and is the instance's heartbeat. */
    static final Duration CHECKPOINT_INTERVAL = Duration.ofMinutes(2);

    private static final long ROSTER_INTERVAL_MILLIS = Duration.ofMinutes(30).toMillis();
    private static final long DROP_REPORT_MILLIS = 2_000;
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final int BATCH_EVENTS = 512;
    private static final int MOST_UNCONFIRMED_BATCHES = 32;

    private final Source source;
    private final Streams streams;
    private final Backlog backlog;
    private final Supplier<List<Declared>> roster;
    private final LongSupplier clock;
    private final Semaphore room = new Semaphore(MOST_UNCONFIRMED_BATCHES);
    private final StormLog storm = new StormLog(log::warn);

    private Span span = new Span();
    private long from;
    private long marks;
    private boolean open;
    private long lastCheckpoint;
    private long lastRoster;
    private final AtomicLong reportedDrops = new AtomicLong();
    private volatile boolean rosterChanged = true;
    private volatile @Nullable String trouble;

    Scribe(Source source, Streams streams, Backlog backlog, Supplier<List<Declared>> roster, LongSupplier clock) {
        this.source = source;
        this.streams = streams;
        this.backlog = backlog;
        this.roster = roster;
        this.clock = clock;
    }

    void rosterChanged() {
        rosterChanged = true;
    }

    /** Why the last write failed; null if it did not. */
    @Nullable
    String trouble() {
        return trouble;
    }

    /** Those that no checkpoint has told of yet. */
    long unreportedDrops() {
        return backlog.dropped() - reportedDrops.get();
    }

    boolean isConfirmed() {
        return room.availablePermits() == MOST_UNCONFIRMED_BATCHES;
    }

    /** Writes the events that wait now, and returns whether that worked. If not, they go on waiting. */
    boolean write(boolean stopping) {
        try {
            int waiting = backlog.size();
            if (trouble != null) {
                recover();
            } else if (rosterChanged || isCheckpointDue() || (waiting > 0 && !open)) {
                checkpoint(waiting > 0 || !span.isEmpty(), false);
            }
            for (; waiting > 0 && trouble == null; waiting -= BATCH_EVENTS) {
                if (span.isFull() || isCheckpointDue()) {
                    checkpoint(true, false);
                }
                writeBatch(Math.min(waiting, BATCH_EVENTS));
            }
            if (stopping) {
                checkpoint(false, true);
            }
        } catch (IOException | RuntimeException e) {
            troubled(e);
        }
        return trouble == null;
    }

    private void recover() throws IOException {
        streams.repair();
        // The index may be a new one.
        rosterChanged = true;
        checkpoint(true, false);
        trouble = null;
        log.info("The journal is written again");
    }

    private boolean isCheckpointDue() {
        long since = clock.getAsLong() - lastCheckpoint;
        return since < 0 || since >= (unreportedDrops() > 0 ? DROP_REPORT_MILLIS : CHECKPOINT_INTERVAL.toMillis());
    }

    private void writeBatch(int size) throws IOException {
        try {
            if (!room.tryAcquire(PATIENCE.toNanos(), NANOSECONDS)) {
                throw new IOException("no confirm came for " + Durations.name(PATIENCE));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the application is shutting down", e);
        }
        List<Event> events = backlog.take(size);
        events.forEach(span::add);
        var unused = streams.publish(JournalSettings.EVENTS, Format.write(new Batch(source, events)))
                .whenComplete((confirmed, failure) -> {
                    if (failure instanceof Streams.Refused refused) {
                        troubled(refused);
                        if (refused.forGood) {
                            backlog.drop(events.size());
                        } else {
                            // If it was stored after all, readers see each event twice and keep one.
                            events.forEach(backlog::add);
                        }
                    }
                    room.release();
                });
    }

    /** Changes nothing unless it is stored, so the next one covers whatever this one would have. */
    private void checkpoint(boolean more, boolean stopping) throws IOException {
        long now = clock.getAsLong();
        long to = -1;
        // The first one always leaves a mark, as a reader cannot tell an empty stream from a slow one.
        if (more || !span.isEmpty() || marks == 0) {
            // It follows our batches on their channel, so it has a later offset than any of them.
            to = Tap.locate(
                    streams.reading(),
                    JournalSettings.EVENTS,
                    Format.write(new Mark(source, ++marks)),
                    body -> streams.publish(JournalSettings.EVENTS, body));
        }
        if (rosterChanged || now - lastRoster >= ROSTER_INTERVAL_MILLIS) {
            rosterChanged = false;
            index(new Roster(source, roster.get()));
            lastRoster = now;
        }
        long dropped = unreportedDrops();
        index(new Checkpoint(
                source,
                now,
                more ? now + CHECKPOINT_INTERVAL.toMillis() : 0,
                stopping,
                // Offsets start again in a stream that was deleted.
                span.isEmpty() ? Math.max(0, to) : from <= to ? from : 0,
                to,
                Math.min(span.earliest, span.latest),
                span.latest,
                dropped,
                span.terms()));
        if (dropped > 0) {
            storm.log("losses of journal events", () -> "The journal dropped %d events".formatted(dropped), () -> "");
        }
        reportedDrops.addAndGet(dropped);
        span = new Span();
        from = to;
        open = more;
        lastCheckpoint = now;
    }

    private void index(Stored stored) throws IOException {
        try {
            streams.publish(JournalSettings.INDEX, Format.write(stored)).get(PATIENCE.toNanos(), NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException(
                    String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()), e);
        } catch (TimeoutException e) {
            throw new IOException("no confirm came for " + Durations.name(PATIENCE), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the application is shutting down", e);
        }
    }

    private void troubled(Exception cause) {
        String why = Text.line(requireNonNullElse(cause.getMessage(), cause.toString()), 300);
        if (trouble == null) {
            log.warn(
                    "The journal cannot be written (%s). Messages flow as usual; up to %d events wait, and further ones are dropped"
                            .formatted(why, Backlog.CAPACITY));
        }
        trouble = why;
    }
}
