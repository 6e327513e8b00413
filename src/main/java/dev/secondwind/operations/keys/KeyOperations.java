package dev.secondwind.operations.keys;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.BlockedKeyPage;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.queues.TargetQueue;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.util.Assert;

/** An operator's view of blocked keys. Where the active instance does not answer, they are unknown. */
public final class KeyOperations {

    private static final Duration ANSWER_LIMIT = Duration.ofSeconds(3);
    private static final Duration OVERVIEW_LIMIT = Duration.ofSeconds(1);

    /** How often the overview asks about another application's queue that has never been found to have keys. */
    private static final Duration PROBE_INTERVAL = Duration.ofSeconds(30);

    private static final String NO_ANSWER =
            "No active instance answered. None is running, one is taking over, or the queue is paused or has no ordered-by";

    private record Probe(long at, CompletableFuture<ControlMessage> answer) {}

    private final KeyExchange exchange;

    /** By name, for other applications' queues. */
    private final Set<String> foundKeyed = ConcurrentHashMap.newKeySet();

    private final Map<String, Probe> probes = new ConcurrentHashMap<>();

    public KeyOperations(KeyExchange exchange) {
        this.exchange = exchange;
    }

    public BlockedKeyPage list(TargetQueue target, @Nullable String filter, int size) {
        Assert.isTrue(size >= 1 && size <= 1_000, "size must be from 1 to 1,000");
        Assert.isTrue(filter == null || filter.length() <= 1_000, "q must have at most 1,000 characters");
        requireKeys(target);
        Map<String, String> fields =
                Map.of("filter", requireNonNullElse(filter, "").strip(), "size", "" + size);
        ControlMessage answer = await(exchange.ask(target, KeyMessages.LIST, fields), ANSWER_LIMIT);
        if (answer == null) {
            return new BlockedKeyPage(target.name(), null, null, null, List.of(), NO_ANSWER);
        }
        foundKeyed.add(target.name());
        return KeyMessages.page(target.name(), answer);
    }

    /** Puts the job on record first. The record names the key only once the active instance has told it. */
    public DeadLetterJob release(TargetQueue target, String ref, JobAuditLog auditLog, ActiveJob job) {
        Assert.isTrue(ref.matches("[0-9a-f]{24}"), "ref must be that of a listed key");
        requireKeys(target);
        return auditLog.runNow(job, () -> {
            ControlMessage answer = await(exchange.ask(target, KeyMessages.RELEASE, Map.of("ref", ref)), ANSWER_LIMIT);
            if (answer == null) {
                throw new IllegalStateException(
                        "No active instance answered, so the key may or may not be released. List the keys again");
            }
            List<BlockedKeyPage.Entry> released = KeyMessages.entries(answer);
            Assert.state(
                    !released.isEmpty(),
                    "The key no longer waits as it was shown, so nothing was released. List the keys again");
            BlockedKeyPage.Entry key = released.get(0);
            job.reword(ref, "'%s'".formatted(key.key()));
            job.matched.set(1);
            job.done.set(1);
            return key.heldFor() == null ? "Its retry runs now" : "It goes on without the dead letter " + key.heldFor();
        });
    }

    /** Adds the numbers of blocked keys. All queues are asked about at once, so that silence is waited out once. */
    public List<QueueSummary> addCounts(List<QueueSummary> summaries, List<TargetQueue> targets) {
        Map<String, QueueSummary> byName = new LinkedHashMap<>();
        summaries.forEach(summary -> byName.put(summary.queue(), summary));
        Map<String, CompletableFuture<ControlMessage>> answers = new HashMap<>();
        for (TargetQueue target : targets) {
            QueueSummary summary = byName.get(target.name());
            Integer consumers = summary == null ? null : summary.consumers();
            if (target.keyed() || foundKeyed.contains(target.name())) {
                answers.put(
                        target.name(),
                        consumers == null ? CompletableFuture.failedFuture(new TimeoutException()) : count(target));
            } else if (target.route() == null && consumers != null && consumers > 0) {
                probe(target);
            }
        }
        long deadline = System.nanoTime() + OVERVIEW_LIMIT.toNanos();
        answers.forEach((name, asked) -> {
            ControlMessage answer = await(asked, Duration.ofNanos(deadline - System.nanoTime()));
            Long blocked = answer == null ? null : answer.number("blocked");
            byName.computeIfPresent(name, (unused, summary) -> withKeys(summary, blocked));
        });
        return List.copyOf(byName.values());
    }

    /** Does not wait, as most queues have no keys and so nobody answers. The next overview has what it finds. */
    private void probe(TargetQueue target) {
        Probe last = probes.get(target.name());
        if (last == null || System.nanoTime() - last.at() > PROBE_INTERVAL.toNanos()) {
            CompletableFuture<ControlMessage> answer = count(target);
            var unused = answer.thenRun(() -> foundKeyed.add(target.name()));
            Probe replaced = probes.put(target.name(), new Probe(System.nanoTime(), answer));
            if (replaced != null) {
                replaced.answer().cancel(false);
            }
        }
    }

    private CompletableFuture<ControlMessage> count(TargetQueue target) {
        try {
            return exchange.ask(target, KeyMessages.COUNT, Map.of());
        } catch (AmqpException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private static @Nullable ControlMessage await(CompletableFuture<ControlMessage> answer, Duration limit) {
        Threads.await(answer, limit);
        answer.cancel(false);
        return answer.isCompletedExceptionally() ? null : answer.join();
    }

    /** Of another application's queue, only an answer can tell. */
    private static void requireKeys(TargetQueue target) {
        Assert.state(
                target.keyed() || target.route() == null,
                () -> "'%s' has no keys to block, as it has no ordered-by".formatted(target.name()));
    }

    private static QueueSummary withKeys(QueueSummary summary, @Nullable Long blocked) {
        return new QueueSummary(
                summary.queue(),
                summary.ready(),
                summary.consumers(),
                summary.paused(),
                summary.delays(),
                summary.deadLetterQueue(),
                summary.deadLetters(),
                summary.readSoFar(),
                summary.problem(),
                summary.warnings(),
                true,
                blocked);
    }
}
