package dev.secondwind.operations.audit;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.envelope.SafeText;
import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A job of this instance while it lasts. Its own thread counts, and any thread may look or cancel. */
public final class ActiveJob {

    /** Ends a job early, with the state and the words for its record. */
    public static final class EndedException extends RuntimeException {
        private static final long serialVersionUID = 1;

        final State state;

        public EndedException(State state, String message) {
            super(message, null, false, false);
            this.state = state;
        }
    }

    public final AtomicLong total = new AtomicLong();
    public final AtomicLong examined = new AtomicLong();
    public final AtomicLong matched = new AtomicLong();
    public final AtomicLong done = new AtomicLong();
    public final AtomicLong gone = new AtomicLong();
    public final AtomicLong skipped = new AtomicLong();

    private final String id = UUID.randomUUID().toString();
    private final Instant created = Instant.now();
    private final Signal changes = new Signal();
    private final String queue;
    private final Action action;

    private final boolean dryRun;
    private final String by;
    private final String host;
    private volatile String what;
    private volatile State state = State.QUEUED;
    private volatile String message = "";
    private volatile @Nullable String cancelled;

    public ActiveJob(String queue, Action action, String what, boolean dryRun, String by, String host) {
        this.queue = queue;
        this.action = action;
        this.what = SafeText.line(what, 1_000);
        this.dryRun = dryRun;
        this.by = SafeText.line(by, 200);
        this.host = host;
    }

    public String id() {
        return id;
    }

    public String by() {
        return by;
    }

    public void report(State now, String text) {
        state = now;
        message = text;
    }

    public synchronized void reword(String part, String clearer) {
        what = SafeText.line(what.replace(part, clearer), 1_000);
    }

    void cancel(String why) {
        cancelled = SafeText.line(why, 250);
        wake();
    }

    /** Waits on the job's own thread, and no longer than until it is cancelled. */
    public void awaitWhile(BooleanSupplier condition, Duration limit) {
        changes.awaitWhile(() -> !isCancelled() && condition.getAsBoolean(), limit);
    }

    /** Has {@link #awaitWhile} test its condition again. */
    public void wake() {
        changes.changed();
    }

    public boolean isCancelled() {
        return cancelled != null;
    }

    public void stopIfCancelled() {
        String why = cancelled;
        if (why != null) {
            throw new EndedException(State.CANCELLED, why);
        }
    }

    public DeadLetterJob view() {
        return view(state, message);
    }

    DeadLetterJob view(State as, String text) {
        return new DeadLetterJob(
                id,
                queue,
                action,
                what,
                dryRun,
                by,
                host,
                ProcessHandle.current().pid(),
                as,
                total.get(),
                examined.get(),
                matched.get(),
                done.get(),
                gone.get(),
                skipped.get(),
                SafeText.line(text, 1_000),
                created,
                Instant.now());
    }
}
