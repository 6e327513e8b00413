package dev.secondwind.journal;

import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** The thread that writes, and when it does. No method but {@link #flush} and {@link #close} waits for the broker. */
final class JournalWriter {

    /** Also the most that a crash loses, and how far other instances' answers lag. */
    static final Duration LINGER = Duration.ofMillis(500);

    private static final int EVENTS_WORTH_A_WRITE = 2_048;
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(8);
    private static final Duration FLUSH_LIMIT = Duration.ofSeconds(3);

    private final Backlog backlog = new Backlog();
    private final ScheduledExecutorService thread = Threads.single("secondwind-journal");
    private final AtomicBoolean woken = new AtomicBoolean();
    private final Scribe scribe;
    private volatile boolean started;

    private long pauseNanos;
    private long failedAt;

    JournalWriter(Source source, Streams streams, Supplier<List<Declared>> roster) {
        this.scribe = new Scribe(source, streams, backlog, roster, System::currentTimeMillis);
    }

    void start() {
        started = true;
        wake();
        Threads.every(thread, LINGER, this::write);
    }

    void append(Event event) {
        if (backlog.add(event) >= EVENTS_WORTH_A_WRITE) {
            wake();
        }
    }

    void rosterChanged() {
        scribe.rosterChanged();
    }

    long dropped() {
        return backlog.dropped();
    }

    /** Briefly waits for what was appended so far, and returns what an answer has to admit about this instance. */
    List<String> flush() {
        boolean written = scribe.trouble() == null && await(this::write);
        List<String> warnings = new ArrayList<>();
        String trouble = scribe.trouble();
        if (trouble != null) {
            warnings.add("This instance cannot write to the journal (%s), and holds %d events back."
                    .formatted(trouble, backlog.size()));
        } else if (!written) {
            warnings.add("The journal is slow, and lacks this instance's latest events.");
        }
        if (scribe.unreportedDrops() > 0) {
            warnings.add("This instance has just dropped %d events.".formatted(scribe.unreportedDrops()));
        }
        return warnings;
    }

    void close() {
        if (started) {
            await(() -> scribe.write(true));
        }
        thread.shutdownNow();
    }

    private boolean await(Runnable task) {
        Future<?> done = thread.submit(task);
        // Under steady load some batch is always unconfirmed, so that wait is short and proves nothing.
        boolean ran = Threads.waitWhile(() -> !done.isDone(), FLUSH_LIMIT);
        if (ran) {
            Threads.waitWhile(() -> !scribe.isConfirmed(), LINGER);
        }
        done.cancel(false);
        return ran;
    }

    private void wake() {
        if (started && !woken.get() && woken.compareAndSet(false, true)) {
            Threads.after(thread, Duration.ZERO, this::write);
        }
    }

    private void write() {
        if (!started || (pauseNanos > 0 && System.nanoTime() - failedAt < pauseNanos)) {
            return;
        }
        if (scribe.write(false)) {
            pauseNanos = 0;
            // Stays set during trouble, so that a full backlog does not wake us for each event.
            woken.set(false);
        } else {
            failedAt = System.nanoTime();
            pauseNanos = Math.min(LONGEST_PAUSE.toNanos(), Math.max(LINGER.toNanos() / 2, 2 * pauseNanos));
        }
    }
}
