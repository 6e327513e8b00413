package dev.secondwind.operations;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.envelope.Text;
import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A job of this instance while it lasts. Its own thread counts, and any thread may look or cancel. */
final class Run {

    /** Ends a job early, with the state and the words for its record. */
    static final class Ended extends RuntimeException {
        private static final long serialVersionUID = 1;

        final State state;

        Ended(State state, String message) {
            super(message, null, false, false);
            this.state = state;
        }
    }

    final AtomicLong total = new AtomicLong();
    final AtomicLong examined = new AtomicLong();
    final AtomicLong matched = new AtomicLong();
    final AtomicLong done = new AtomicLong();

    private final String id = UUID.randomUUID().toString();
    private final Instant created = Instant.now();
    private final String queue;
    private final Action action;

    private final boolean dryRun;
    private final String by;
    private final String host;
    private volatile String what;
    private volatile State state = State.QUEUED;
    private volatile String message = "";
    private volatile @Nullable String cancelled;

    Run(String queue, Action action, String what, boolean dryRun, String by, String host) {
        this.queue = queue;
        this.action = action;
        this.what = Text.line(what, 1_000);
        this.dryRun = dryRun;
        this.by = Text.line(by, 200);
        this.host = host;
    }

    String id() {
        return id;
    }

    String by() {
        return by;
    }

    void report(State now, String words) {
        state = now;
        message = words;
    }

    synchronized void reword(String part, String clearer) {
        what = Text.line(what.replace(part, clearer), 1_000);
    }

    void cancel(String why) {
        cancelled = Text.line(why, 250);
    }

    boolean isCancelled() {
        return cancelled != null;
    }

    void stopIfCancelled() {
        String why = cancelled;
        if (why != null) {
            throw new Ended(State.CANCELLED, why);
        }
    }

    DeadLetterJob job() {
        return job(state, message);
    }

    DeadLetterJob job(State as, String words) {
        return new DeadLetterJob(
                id,
                queue,
                action,
                what,
                dryRun,
                by,
                host,
                as,
                total.get(),
                examined.get(),
                matched.get(),
                done.get(),
                Text.line(words, 1_000),
                created,
                Instant.now());
    }
}
