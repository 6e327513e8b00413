package dev.secondwind.operations;

import dev.secondwind.BlockedKeyPage;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.control.ControlExchanges;
import dev.secondwind.control.Pauses;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.export.DeadLetterExport;
import dev.secondwind.operations.export.DeadLetterImport;
import dev.secondwind.operations.job.JobRunner;
import dev.secondwind.operations.keys.KeyOperations;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.queues.QueueSummaries;
import dev.secondwind.operations.queues.QueueWarnings;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.operations.queues.TargetQueues;
import dev.secondwind.operations.search.MessageMasker;
import dev.secondwind.operations.snapshot.SnapshotSearches;
import dev.secondwind.operations.snapshot.Snapshots;
import dev.secondwind.queue.CoveredQueue;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/** The dead-letter operations. They declare nothing and start no thread before their first use. */
public final class RabbitDeadLetterOperations implements DeadLetterOperations, SmartLifecycle {

    private final TargetQueues targets;
    private final ControlExchanges exchanges;
    private final Pauses pauses;

    private final OperationSettings settings;
    private final ApplicationInstance instance;
    private final Supplier<@Nullable OperatorEvents> journal;
    private final QueueSummaries summaries;
    private final KeyOperations keys;
    private final Snapshots snapshots;
    private final SnapshotSearches searches;

    private final Map<Broker, BrokerOperations> brokers = new ConcurrentHashMap<>();

    private volatile boolean running;

    public RabbitDeadLetterOperations(
            TargetQueues targets,
            ControlExchanges exchanges,
            Pauses pauses,
            QueueWarnings warnings,
            KeyOperations keys,
            OperationSettings settings,
            ApplicationInstance instance,
            Supplier<@Nullable OperatorEvents> journal) {
        this.targets = targets;
        this.exchanges = exchanges;
        this.pauses = pauses;
        this.keys = keys;

        this.settings = settings;
        this.instance = instance;
        this.journal = journal;
        this.summaries = new QueueSummaries(
                targets, pauses, warnings, target -> brokerOf(target).queues());
        this.snapshots =
                new Snapshots(new MessageMasker(new Secrets(settings.secrets())), settings, targets.mayDeclare());
        this.searches = new SnapshotSearches(snapshots);
    }

    @Override
    public List<QueueSummary> queues() {
        return keys.addCounts(summaries.all(), targets.all());
    }

    @Override
    public DeadLetterPage search(String queue, Selection selection, int size, @Nullable String page) {
        return searches.page(scope(queue, false), selection, size, page);
    }

    @Override
    public DeadLetterPage waiting(String queue, Selection selection, int size, @Nullable String page) {
        return searches.page(scope(queue, true), selection, size, page);
    }

    @Override
    public DeadLetterPage.Detail message(String queue, String id, @Nullable String snapshot) {
        return searches.detail(scopes(queue), id, snapshot);
    }

    @Override
    public DeadLetterPage.Snapshot readDeadLetters(String queue) {
        return searches.fresh(scope(queue, false));
    }

    @Override
    public DeadLetterPage.Snapshot readRetries(String queue) {
        return searches.fresh(scope(queue, true));
    }

    @Override
    public DeadLetterPage.Snapshot recentSnapshot(String queue) {
        return searches.recent(scope(queue, false));
    }

    @Override
    public DeadLetterPage.Snapshot snapshot(String queue, String id) {
        return searches.status(scopes(queue), id);
    }

    @Override
    public DeadLetterJob start(String queue, DeadLetterJob.Request request, String by) {
        TargetQueue target = targets.get(queue);
        return brokerOf(target).jobs().start(target, request, by);
    }

    @Override
    public List<DeadLetterJob> jobs() {
        Map<Broker, List<TargetQueue>> byBroker =
                targets.all().stream().collect(Collectors.groupingBy(TargetQueue::broker));
        List<DeadLetterJob> all = new ArrayList<>();
        byBroker.values().forEach(known -> {
            Set<String> names = known.stream().map(TargetQueue::name).collect(Collectors.toSet());
            brokerOf(known.get(0)).auditLog().jobs().stream()
                    .filter(job -> names.contains(job.queue()))
                    .forEach(all::add);
        });
        all.sort(Comparator.comparing(DeadLetterJob::created)
                .thenComparing(DeadLetterJob::id)
                .reversed());
        return all;
    }

    @Override
    public DeadLetterJob job(String id) {
        return jobs().stream()
                .filter(job -> job.id().equals(id))
                .findFirst()
                .orElseThrow(
                        () -> new NoSuchElementException("There is no job '%s'".formatted(SafeText.line(id, 100))));
    }

    @Override
    public DeadLetterJob cancel(String id, String by) {
        DeadLetterJob job = job(id);
        if (!job.state().isOver()) {
            brokerOf(targets.get(job.queue())).auditLog().cancel(id, by);
        }
        return job;
    }

    @Override
    public DeadLetterPage.Detail original(String jobId) {
        StoredMessage original =
                brokerOf(targets.get(job(jobId).queue())).auditLog().original(jobId);
        if (original == null) {
            throw new NoSuchElementException("The job '%s' edited no message".formatted(jobId));
        }
        return snapshots.masker().detail(original, 1, false);
    }

    @Override
    public DeadLetterJob pause(String queue, String by) {
        return setPaused(targets.get(queue), true, by);
    }

    @Override
    public DeadLetterJob resume(String queue, String by) {
        return setPaused(targets.get(queue), false, by);
    }

    @Override
    public BlockedKeyPage blockedKeys(String queue, @Nullable String filter, int size) {
        return keys.list(targets.get(queue), filter, size);
    }

    @Override
    public DeadLetterJob releaseKey(String queue, String ref, String by) {
        TargetQueue target = targets.get(queue);
        return keys.release(target, ref, brokerOf(target).auditLog(), newJob(target, Action.RELEASE, "key " + ref, by));
    }

    public MessageScope deadLettersOf(CoveredQueue queue) {
        return scope(targets.of(queue).name(), false);
    }

    @Override
    public DeadLetterJob exportJsonLines(String queue, Selection selection, OutputStream out, String by) {
        requireJackson();
        MessageScope letters = scope(queue, false);
        BrokerOperations broker = brokerOf(letters.target());
        ActiveJob job = newJob(letters.target(), Action.EXPORT, broker.jobs().describe(selection), by);
        return new DeadLetterExport(snapshots, letters, selection).writeJsonLines(broker.auditLog(), job, out);
    }

    @Override
    public void exportCsv(String queue, Selection selection, OutputStream out) {
        new DeadLetterExport(snapshots, scope(queue, false), selection).writeCsv(out);
    }

    @Override
    public DeadLetterJob importJsonLines(String queue, InputStream in, String by) {
        requireJackson();
        TargetQueue target = targets.get(queue);
        BrokerOperations broker = brokerOf(target);
        ActiveJob job = newJob(target, Action.IMPORT, "JSON Lines", by);
        return new DeadLetterImport(job, target, journal.get()).run(in, broker.queues(), broker.auditLog());
    }

    @Override
    public void start() {
        running = true;
        brokers.values().forEach(broker -> broker.queues().connection().start());
    }

    @Override
    public void stop() {
        running = false;
        BrokerOperations.stop(brokers.values());
        snapshots.stop();
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 3;
    }

    private DeadLetterJob setPaused(TargetQueue target, boolean paused, String by) {
        Assert.state(settings.pausable(), "Pausing is off, as secondwind.dead-letters.pausable is false");
        return brokerOf(target)
                .auditLog()
                .runNow(newJob(target, paused ? Action.PAUSE : Action.RESUME, "all instances", by), () -> {
                    pauses.set(target.broker(), target.queue(), paused);
                    return target.route() == null && paused ? "Only consumers that use Second Wind obey a pause" : "";
                });
    }

    private MessageScope scope(String queue, boolean waiting) {
        TargetQueue target = targets.get(queue);
        return new MessageScope(brokerOf(target).queues(), target, waiting);
    }

    private List<MessageScope> scopes(String queue) {
        MessageScope letters = scope(queue, false);
        return letters.target().route() == null ? List.of(letters) : List.of(letters, scope(queue, true));
    }

    private ActiveJob newJob(TargetQueue target, Action action, String what, String by) {
        return new ActiveJob(target.name(), action, what, false, by, instance.host());
    }

    private BrokerOperations brokerOf(TargetQueue target) {
        BrokerOperations broker = brokers.computeIfAbsent(target.broker(), this::create);
        broker.exchange().connect();
        return broker;
    }

    private BrokerOperations create(Broker broker) {
        ControlExchange exchange = exchanges.of(broker);
        boolean declare = targets.mayDeclare();
        snapshots.listen(broker, exchange);
        BrokerQueues queues = new BrokerQueues(broker, exchange, settings, declare);
        JobAuditLog auditLog = new JobAuditLog(broker, queues.connection(), queues.browsers(), exchange, declare);
        JobRunner jobs = new JobRunner(queues, auditLog, exchange, snapshots, instance, settings.canaryWait(), journal);
        return new BrokerOperations(queues, auditLog, jobs, exchange);
    }

    private static void requireJackson() {
        Assert.state(
                ClassUtils.isPresent(
                        "tools.jackson.databind.json.JsonMapper", RabbitDeadLetterOperations.class.getClassLoader()),
                "JSON Lines need Jackson. Add spring-boot-starter-jackson");
    }
}
