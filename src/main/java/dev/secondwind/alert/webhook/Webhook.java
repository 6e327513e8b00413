package dev.secondwind.alert.webhook;

import static java.util.Objects.requireNonNull;

import dev.secondwind.DeadLetter;
import dev.secondwind.alert.DeferringHandler;
import dev.secondwind.alert.Eviction;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.config.PropertyChecks;
import dev.secondwind.config.WebhookProperties;
import dev.secondwind.envelope.ApplicationInstance;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Posts one alert for many like dead letters. It has a thread of its own, so a slow receiver delays no other handler. */
public final class Webhook implements DeferringHandler, AutoCloseable {

    private static final Log log = LogFactory.getLog(Webhook.class);

    /** Chat services commonly allow a webhook one request a second. */
    private static final Duration PACE = Duration.ofSeconds(1);

    private static final BackOff AFTER_FAILURE = BackOff.doubling(PACE, Duration.ofMinutes(1));

    /** A letter stays unacked this long, which must be well under the broker's consumer_timeout of 30 minutes. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(20);

    private final WebhookReceiver endpoint;
    private final AlertGroups groups;
    private final ApplicationInstance instance;
    private final boolean withExceptionMessage;
    private final ScheduledExecutorService poster = Threads.single("secondwind-webhook");
    private final ScheduledRun nextPost = new ScheduledRun(poster, this::postIfDue);
    private int failuresInARow;
    private long notBefore = System.nanoTime();

    public Webhook(WebhookProperties typed, ApplicationInstance instance) {
        String prefix = "secondwind.webhook.";
        this.groups = new AlertGroups(
                PropertyChecks.duration(prefix + "gather", typed.gather(), Duration.ZERO, LONGEST_WAIT),
                PropertyChecks.duration(prefix + "interval", typed.interval(), PACE, LONGEST_WAIT));
        this.endpoint = new WebhookReceiver(
                requireNonNull(typed.url()),
                typed.authorization(),
                PropertyChecks.duration(
                        prefix + "timeout", typed.timeout(), Duration.ofMillis(1), Duration.ofMinutes(1)));
        this.instance = instance;
        this.withExceptionMessage = typed.includeExceptionMessage();
    }

    @Override
    public CompletableFuture<Void> defer(DeadLetter letter) {
        return scheduled(groups.add(letter, System.nanoTime()));
    }

    @Override
    public CompletableFuture<Void> defer(Eviction deletion) {
        return scheduled(groups.add(AlertGroup.of(deletion, Instant.now()), System.nanoTime()));
    }

    @Override
    public void finish(Duration limit) {
        CompletableFuture<Void> over = new CompletableFuture<>();
        Threads.after(poster, Duration.ZERO, () -> {
            while (!over.isDone()) {
                if (!postNext(true)) {
                    over.complete(null);
                }
            }
        });
        Threads.await(over, limit);
        over.complete(null);
        groups.clear();
    }

    @Override
    public void close() {
        poster.shutdownNow();
    }

    private CompletableFuture<Void> scheduled(CompletableFuture<Void> added) {
        nextPost.within(PACE);
        return added;
    }

    private void postIfDue() {
        if (System.nanoTime() - notBefore >= 0) {
            postNext(false);
        }
        if (groups.hasUnreported()) {
            nextPost.within(Duration.ofNanos(Math.max(PACE.toNanos(), notBefore - System.nanoTime())));
        }
    }

    /** Says whether an alert was accepted. */
    private boolean postNext(boolean evenIfEarly) {
        AlertGroups.Batch batch = groups.take(System.nanoTime(), evenIfEarly);
        if (batch == null) {
            return false;
        }
        AlertGroup tally = batch.tally();
        String problem = endpoint.post(tally.toAlert(instance, withExceptionMessage));
        if (problem == null) {
            failuresInARow = 0;
            notBefore = System.nanoTime() + PACE.toNanos();
            batch.latest().complete(null);
            return true;
        }
        groups.putBack(batch, System.nanoTime());
        notBefore = System.nanoTime() + AFTER_FAILURE.delay(failuresInARow++).toNanos();
        log.warn("The webhook did not take the alert about %d dead letters from '%s': %s. We keep trying"
                .formatted(tally.count(), tally.kind().queue(), problem));
        return false;
    }
}
