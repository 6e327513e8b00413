package dev.secondwind.journal.write;

import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.stream.JournalStreams;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** The thread that writes, and when it does. No method but {@link #flush} and {@link #close} waits for the broker. */
public final class JournalWriter {

    /** Also the most that a crash loses, and how far other instances' answers lag. */
    static final Duration LINGER = Duration.ofMillis(500);

    private static final int EVENTS_WORTH_A_WRITE = 2_048;
    private static final BackOff AFTER_FAILURE = BackOff.doubling(LINGER.dividedBy(2), Duration.ofSeconds(8));
    private static final Duration FLUSH_LIMIT = Duration.ofSeconds(3);

    private final EventBuffer buffer = new EventBuffer();
    private final ScheduledExecutorService thread = Threads.single("secondwind-journal");
    private final AtomicBoolean woken = new AtomicBoolean();
    private final EventAppender appender;
    private volatile boolean started;

    private int failedWrites;
    private long retryAt;

    public JournalWriter(WriterIdentity source, JournalStreams streams, Supplier<List<DeclaredQueue>> declaredQueues) {
        this.appender = new EventAppender(source, streams, buffer, declaredQueues, System::currentTimeMillis);
    }

    /** @param first runs on the writer's thread, before the first write */
    public void start(Runnable first) {
        Threads.after(thread, Duration.ZERO, first);
        started = true;
        wake();
        Threads.every(thread, LINGER, this::write);
    }

    void append(JournalEvent event) {
        if (buffer.add(event) >= EVENTS_WORTH_A_WRITE) {
            wake();
        }
    }

    void declarationsChanged() {
        appender.declarationsChanged();
    }

    public long dropped() {
        return buffer.dropped();
    }

    /** Briefly waits for what was appended so far, and returns what an answer has to admit about this instance. */
    public List<String> flush() {
        boolean written = appender.lastFailure() == null && await(this::write);
        List<String> warnings = new ArrayList<>();
        String lastFailure = appender.lastFailure();
        if (lastFailure != null) {
            warnings.add("This instance cannot write to the journal (%s), and holds %d events back."
                    .formatted(lastFailure, buffer.size()));
        } else if (!written) {
            warnings.add("The journal is slow, and lacks this instance's latest events.");
        }
        if (appender.unreportedDrops() > 0) {
            warnings.add("This instance has just dropped %d events.".formatted(appender.unreportedDrops()));
        }
        return warnings;
    }

    public void close() {
        if (started) {
            await(() -> appender.write(true));
        }
        thread.shutdownNow();
    }

    private boolean await(Runnable task) {
        Future<?> done = thread.submit(task);
        // Under steady load some batch is always unconfirmed, so that wait is short and proves nothing.
        boolean ran = Threads.await(done, FLUSH_LIMIT);
        if (ran) {
            appender.awaitConfirms(LINGER);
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
        if (!started || (failedWrites > 0 && System.nanoTime() - retryAt < 0)) {
            return;
        }
        if (appender.write(false)) {
            failedWrites = 0;
            // Stays set while writes fail, so that a full buffer does not wake us for each event.
            woken.set(false);
        } else {
            retryAt = System.nanoTime() + AFTER_FAILURE.delay(failedWrites++).toNanos();
        }
    }
}
