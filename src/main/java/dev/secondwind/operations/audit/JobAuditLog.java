package dev.secondwind.operations.audit;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.OperationsConnection;
import dev.secondwind.concurrent.OnDemandTicker;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.browse.QueueBrowsers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * The jobs of all instances on one broker. A job is written to the audit queue before it changes anything and when it
 * ends. In between, its progress goes out in control messages, and into the queue as checkpoints.
 */
public final class JobAuditLog {

    private static final Log log = LogFactory.getLog("dev.secondwind.audit");
    private static final String TOPIC = "jobs";
    private static final long SILENCE_NANOS = Duration.ofSeconds(10).toNanos();

    /** @param at when its instance last reported it; null if it is known only from the audit queue */
    private record ReportedJob(DeadLetterJob job, @Nullable Long at) {}

    public interface Work {
        /** Returns what the record should say. */
        String run() throws IOException;
    }

    private final ControlExchange exchange;
    private final AuditQueue audit;
    private final JobCheckpoints checkpoints;

    private final Map<String, ReportedJob> reported = new ConcurrentHashMap<>();
    private final Map<String, ActiveJob> local = new ConcurrentHashMap<>();
    private final ReentrantLock loading = new ReentrantLock();
    private final Signal changes = new Signal();
    private final OnDemandTicker heartbeat =
            new OnDemandTicker("secondwind-jobs", QueueBrowsers.HEARTBEAT, this::announce);

    /** The jobs of this instance that have begun, until their end is stored or among the checkpoints. */
    private final AtomicInteger unfinished = new AtomicInteger();

    private int loadedOn;

    public JobAuditLog(
            Broker broker,
            OperationsConnection connection,
            QueueBrowsers browsers,
            ControlExchange exchange,
            boolean declare) {
        this.exchange = exchange;
        this.audit = new AuditQueue(broker, connection, browsers, declare);
        this.checkpoints = new JobCheckpoints(audit);

        exchange.listen(TOPIC, message -> {
            ActiveJob active = local.get(message.get("id"));
            if (message.type().equals(JobRecords.TYPE)) {
                merge(JobRecords.read(message), System.nanoTime());
            } else if (active != null) {
                active.cancel("Cancelled by " + message.get("by"));
            }
        });
    }

    /** Keeps an expires policy from deleting the audit queue, which may hold the records of an earlier run. */
    public static void keepAlive(Broker broker) {
        broker.topology().keepAlive(AuditQueue.NAME);
    }

    /** For a job that is over by the time that the call returns. */
    public DeadLetterJob runNow(ActiveJob job, Work work) {
        job.report(State.RUNNING, "");
        begin(job);
        return finish(job, work);
    }

    /** @throws AmqpException if it cannot be put on record, in which case it must not run */
    public void begin(ActiveJob active) {
        write(active.view());
        unfinished.incrementAndGet();
        local.put(active.id(), active);
        heartbeat.wake();
        exchange.send(TOPIC, JobRecords.of(active.view())).await();
    }

    /** Does the work of a job that has begun, and puts its end on record, however it ends. */
    public DeadLetterJob finish(ActiveJob job, Work work) {
        State state = State.FAILED;
        String message = "";
        try {
            message = work.run().strip();
            state = State.DONE;
        } catch (ActiveJob.EndedException e) {
            state = e.state;
            message = String.valueOf(e.getMessage());
        } catch (IOException e) {
            message = e.toString();
            throw new UncheckedIOException(e);
        } catch (RuntimeException | Error e) {
            message = requireNonNullElse(e.getMessage(), e.toString());
            throw e;
        } finally {
            end(job, state, message);
        }
        return job.view(state, message);
    }

    private void end(ActiveJob active, State state, String message) {
        DeadLetterJob job = active.view(state, message);
        log.info(SafeText.line(
                "%s on '%s' by %s (%s): %s, %d of %d. %s"
                        .formatted(
                                job.action(),
                                job.queue(),
                                job.by(),
                                job.what(),
                                state,
                                job.done(),
                                job.matched(),
                                message),
                2_000));
        boolean stored = false;
        try {
            write(job);
            stored = true;
        } catch (AmqpException | IllegalStateException e) {
            log.warn("The end of job %s is not yet in '%s' (%s). We keep trying"
                    .formatted(job.id(), AuditQueue.NAME, e.getMessage()));
        }
        merge(job, System.nanoTime());
        local.remove(job.id());
        checkpoints.ended(job, stored);
        exchange.send(TOPIC, JobRecords.of(job));
        unfinished.decrementAndGet();
        changes.changed();
    }

    /** Tells the other instances and the audit queue how far the jobs here have got. Returns whether more is to come. */
    private boolean announce() {
        local.keySet()
                .forEach(id -> local.computeIfPresent(id, (key, active) -> {
                    // Under the map's lock, so that nothing is written for a job after its end.
                    DeadLetterJob job = active.view();
                    exchange.send(TOPIC, JobRecords.of(job));
                    checkpoints.offer(job);
                    return active;
                }));
        checkpoints.retryEnds(job -> exchange.send(TOPIC, JobRecords.of(job)));
        return unfinished.get() > 0 || !checkpoints.isEmpty();
    }

    public void cancel(String id, String by) {
        ActiveJob active = local.get(id);
        if (active != null) {
            active.cancel("Cancelled by " + by);
        } else {
            String trouble = exchange.send(TOPIC, new ControlMessage("cancel", Map.of("id", id, "by", by)))
                    .await();
            if (trouble != null) {
                throw new AmqpException(trouble);
            }
        }
    }

    /** How many jobs of this instance are queued or running. */
    public int activeJobs() {
        return local.size();
    }

    public void cancelAll(String why) {
        local.values().forEach(active -> active.cancel(why));
    }

    /** Waits up to the limit for the jobs of this instance to end. */
    public void stop(Duration limit) {
        changes.awaitWhile(() -> unfinished.get() > 0, limit);
        heartbeat.stop();
    }

    public Collection<DeadLetterJob> jobs() {
        load();
        // The local ones first: one that ends meanwhile is among the reported by the time that those are read.
        Map<String, DeadLetterJob> jobs = new HashMap<>();
        local.forEach((id, active) -> jobs.put(id, active.view()));
        reported.forEach((id, one) -> jobs.putIfAbsent(id, current(one)));
        return jobs.values();
    }

    /** The whole message is the record, with the job's id in a header. */
    public void keepOriginal(String jobId, RawMessage message) {
        audit.store(OperatorCopier.asOriginal(message, jobId));
        audit.awaitDurable();
    }

    public @Nullable StoredMessage original(String jobId) {
        List<StoredMessage> found = new ArrayList<>();
        audit.scan(record -> {
            if (jobId.equals(OperatorCopier.originalOf(record))) {
                found.add(record);
            }
        });
        return found.isEmpty() ? null : found.get(0);
    }

    private void write(DeadLetterJob job) {
        audit.store(JobRecords.of(job).raw());
    }

    /** Once for each connection, as control messages keep it up to date while that lasts. */
    private void load() {
        loading.lock();
        try {
            int connection = exchange.connect();
            if (connection != loadedOn) {
                audit.scan(record -> {
                    try {
                        if (OperatorCopier.originalOf(record) == null) {
                            merge(JobRecords.read(ControlMessage.read(record.raw())), null);
                        }
                    } catch (RuntimeException e) {
                        log.debug("Skipped a record that cannot be read", e);
                    }
                });
                // A job that still runs elsewhere says so within a heartbeat.
                changes.awaitWhile(
                        () -> reported.values().stream()
                                .anyMatch(one -> one.at() == null
                                        && isSilent(one)
                                        && !local.containsKey(one.job().id())),
                        QueueBrowsers.HEARTBEAT.multipliedBy(3));
                loadedOn = connection;
            }
        } finally {
            loading.unlock();
        }
    }

    private void merge(DeadLetterJob job, @Nullable Long reportedAt) {
        reported.merge(
                job.id(),
                new ReportedJob(job, reportedAt),
                (old, fresh) -> old.job().state().isOver()
                                || (!job.state().isOver()
                                        && !job.updated().isAfter(old.job().updated()))
                        ? old
                        : fresh);

        changes.changed();
        if (reported.size() > AuditQueue.MAX_RECORDS + 1_000) {
            reported.values().stream()
                    .map(ReportedJob::job)
                    .sorted(Comparator.comparing(DeadLetterJob::created))
                    .limit(1_000)
                    .forEach(old -> reported.remove(old.id()));
        }
    }

    /** The job as it was last reported, or as interrupted once its instance is silent. */
    private static DeadLetterJob current(ReportedJob reported) {
        return isSilent(reported)
                ? JobRecords.with(
                        reported.job(),
                        State.INTERRUPTED,
                        "Its instance stopped answering, and may have done a little more than it reported. The rest is still in the queue")
                : reported.job();
    }

    private static boolean isSilent(ReportedJob reported) {
        Long at = reported.at();
        return !reported.job().state().isOver() && (at == null || System.nanoTime() - at > SILENCE_NANOS);
    }
}
