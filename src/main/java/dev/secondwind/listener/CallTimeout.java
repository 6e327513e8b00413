package dev.secondwind.listener;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Interrupts a call that outlasts its timeout. The call stays on the consumer's thread, with its transaction and context. */
final class CallTimeout {

    /** How long an interrupted call gets to end, so that its retry does not run beside it. */
    private static final Duration GRACE = Duration.ofSeconds(1);

    private final Thread caller = Thread.currentThread();
    private final ScheduledFuture<?> alarm;
    private @Nullable TimeoutException expired;
    private boolean ended;

    /** @param stuck runs if the call ignores the interrupt; it may run the application's code */
    CallTimeout(Broker broker, Duration timeout, Consumer<TimeoutException> stuck) {
        ScheduledExecutorService timer = broker.scheduler();
        this.alarm = timer.schedule(
                () -> {
                    TimeoutException late = interrupt(timeout);
                    if (late != null) {
                        Threads.after(timer, GRACE, () -> broker.callbacks().execute(() -> giveUp(late, stuck)));
                    }
                },
                timeout.toNanos(),
                NANOSECONDS);
    }

    static TimeoutException exceeded(Duration timeout) {
        return new TimeoutException("The listener took longer than its timeout of " + Durations.name(timeout));
    }

    /** Called when the call ends, however it does. Returns the failure that it is if it was too late. */
    synchronized @Nullable TimeoutException end() {
        alarm.cancel(false);
        ended = true;
        if (expired != null) {
            Thread.interrupted();
        }
        return expired;
    }

    private synchronized @Nullable TimeoutException interrupt(Duration timeout) {
        if (!ended) {
            expired = exceeded(timeout);
            // Where the listener hangs is what the dead letter should show.
            expired.setStackTrace(caller.getStackTrace());
            caller.interrupt();
        }
        return expired;
    }

    private synchronized void giveUp(TimeoutException late, Consumer<TimeoutException> stuck) {
        if (!ended) {
            stuck.accept(late);
        }
    }
}
