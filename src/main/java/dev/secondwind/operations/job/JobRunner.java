package dev.secondwind.operations.job;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.control.CanaryReporter;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.browse.QueueLock;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.operations.snapshot.Snapshots;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Puts one broker's jobs on record and runs them, those on one queue in the order in which they came. */
public final class JobRunner {

    private static final Log log = LogFactory.getLog(JobRunner.class);
    private static final int MAX_WAITING = 100;

    private final BrokerQueues queues;
    private final JobServices services;

    /** For each dead-letter queue, when its latest job has ended. */
    private final Map<String, CompletableFuture<Void>> latest = new ConcurrentHashMap<>();

    public JobRunner(
            BrokerQueues queues,
            JobAuditLog auditLog,
            ControlExchange exchange,
            Snapshots snapshots,
            ApplicationInstance instance,
            Duration canaryWait,
            Supplier<@Nullable OperatorEvents> journal) {
        this.queues = queues;
        Map<String, CanaryCheck> canaries = new ConcurrentHashMap<>();
        this.services = new JobServices(
                auditLog, snapshots, instance, canaryWait, journal, canaries, new ConcurrentHashMap<>());
        exchange.listen(CanaryReporter.TOPIC, message -> {
            CanaryCheck canary = canaries.get(message.get("job"));
            if (canary != null) {
                canary.receive(message.get("exception"));
            }
        });
    }

    public DeadLetterJob start(TargetQueue target, Request request, String by) {
        // An expired snapshot, or a queue that cannot be browsed, is refused now, and not in a job that the caller
        // would have to look up.
        MessageScope scope = new MessageScope(queues, target, JobExecution.isAboutRetries(request));
        services.snapshots().select(scope, request.selection());
        Assert.state(
                services.auditLog().activeJobs() < MAX_WAITING,
                "Too many jobs are waiting. Cancel some, or let them finish");
        scope.sources(JobExecution.takesAll(request, target));
        ActiveJob job = new ActiveJob(
                target.name(),
                request.action(),
                describe(request),
                request.dryRun(),
                by,
                services.instance().host());
        services.auditLog().begin(job);
        DeadLetterJob queued = job.view();
        CompletableFuture<Void> ended = new CompletableFuture<>();
        CompletableFuture<Void> before = requireNonNullElse(
                latest.put(target.deadLetterQueue(), ended), CompletableFuture.completedFuture(null));
        Runnable waiting = () -> {
            job.stopIfCancelled();
            job.report(State.QUEUED, "Waiting for another job on this queue");
        };
        Threads.detached("secondwind-job", () -> {
            try {
                services.auditLog().finish(job, () -> {
                    var unused = before.thenRun(job::wake);
                    Threads.await(before, Duration.ofMillis(100));
                    while (!before.isDone()) {
                        waiting.run();
                        job.awaitWhile(() -> !before.isDone(), Duration.ofHours(1));
                    }
                    try (QueueLock lock = queues.browsers().lockForJob(target.deadLetterQueue(), waiting)) {
                        job.report(State.RUNNING, "");
                        return new JobExecution(job, request, scope, services, lock).work();
                    }
                });
            } catch (RuntimeException e) {
                log.debug("Job " + job.id() + " failed, as its record says", e);
            } finally {
                // One that is cancelled while it waits ends before the job ahead of it, which the next must still
                // await.
                before.join();
                ended.complete(null);
            }
        });
        return queued;
    }

    public String describe(Selection selection) {
        List<String> parts = new ArrayList<>();
        Set<String> ids = selection.ids();
        add(
                parts,
                "text '%s'",
                selection.text() == null ? null : services.masker().secrets().mask(selection.text()));
        add(parts, "group %s", selection.group());
        add(parts, "ids %s", ids == null ? null : SafeText.line(String.join(" ", new TreeSet<>(ids)), 400));
        add(parts, "from %s", selection.from());
        add(parts, "before %s", selection.to());
        return parts.isEmpty() ? "all" : String.join(", ", parts);
    }

    private String describe(Request request) {
        List<String> parts = new ArrayList<>(List.of(describe(request.selection())));
        add(parts, "at most %d", request.limit());
        add(parts, "%d a second", request.rate());
        add(parts, "%d canaries first", request.canary());
        add(parts, "%s", request.body() == null ? null : "edited");
        return String.join(", ", parts);
    }

    private static void add(List<String> parts, String format, @Nullable Object value) {
        if (value != null) {
            parts.add(format.formatted(value));
        }
    }
}
