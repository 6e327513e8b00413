package dev.secondwind.webhook;

import static java.util.Objects.requireNonNull;

import dev.secondwind.DeadLetter;
import dev.secondwind.config.Checked;
import dev.secondwind.config.WebhookProperties;
import dev.secondwind.deadletter.DeferringHandler;
import dev.secondwind.envelope.Instance;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Posts one alert for many like dead letters. It has a thread of its own, so a slow receiver delays no other handler. */
public final class Webhook implements DeferringHandler, AutoCloseable {

    private static final Log log = LogFactory.getLog(Webhook.class);

    /** Chat services commonly allow a webhook one request a second. */
    private static final Duration PACE = Duration.ofSeconds(1);

    private static final int LONGEST_PAUSE_SECONDS = 60;

    /** A letter stays unacked this long, which must be well under the broker's consumer_timeout of 30 minutes. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(20);

    private final Endpoint endpoint;
    private final Groups groups;
    private final Instance instance;
    private final boolean withExceptionMessage;
    private final ScheduledExecutorService poster = Threads.single("secondwind-webhook");
    private int failuresInARow;
    private int turnsToSkip;

    public Webhook(WebhookProperties typed, Instance instance) {
        String prefix = "secondwind.webhook.";
        this.groups = new Groups(
                Checked.duration(prefix + "gather", typed.getGather(), Duration.ZERO, LONGEST_WAIT),
                Checked.duration(prefix + "interval", typed.getInterval(), PACE, LONGEST_WAIT));
        this.endpoint = new Endpoint(
                requireNonNull(typed.getUrl()),
                typed.getAuthorization(),
                Checked.duration(prefix + "timeout", typed.getTimeout(), Duration.ofMillis(1), Duration.ofMinutes(1)));
        this.instance = instance;
        this.withExceptionMessage = typed.isIncludeExceptionMessage();
        Threads.every(poster, PACE, () -> {
            if (turnsToSkip > 0) {
                turnsToSkip--;
            } else {
                postNext(false);
            }
        });
    }

    @Override
    public CompletableFuture<Void> defer(DeadLetter letter) {
        return groups.add(letter, System.nanoTime());
    }

    @Override
    public void finish(Duration limit) {
        AtomicBoolean wanted = new AtomicBoolean(true);
        Threads.after(poster, Duration.ZERO, () -> {
            while (wanted.get()) {
                wanted.compareAndSet(true, postNext(true));
            }
        });
        Threads.waitWhile(wanted::get, limit);
        wanted.set(false);
        groups.clear();
    }

    @Override
    public void close() {
        poster.shutdownNow();
    }

    /** Says whether an alert was accepted. */
    private boolean postNext(boolean evenIfEarly) {
        Groups.Batch batch = groups.take(System.nanoTime(), evenIfEarly);
        if (batch == null) {
            return false;
        }
        Tally tally = batch.tally();
        String problem = endpoint.post(tally.toAlert(instance, withExceptionMessage));
        if (problem == null) {
            failuresInARow = 0;
            batch.latest().complete(null);
            return true;
        }
        groups.putBack(batch, System.nanoTime());
        turnsToSkip = Math.min(LONGEST_PAUSE_SECONDS, 1 << Math.min(failuresInARow++, 10)) - 1;
        log.warn("The webhook did not take the alert about %d dead letters from '%s': %s. We keep trying"
                .formatted(tally.count(), tally.kind().queue(), problem));
        return false;
    }
}
