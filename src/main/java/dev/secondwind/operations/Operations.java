package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.Buses;
import dev.secondwind.control.Pauses;
import dev.secondwind.control.Wire;
import dev.secondwind.envelope.Instance;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
import dev.secondwind.envelope.Traces;
import dev.secondwind.journal.OperatorEvents;
import dev.secondwind.publish.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.StreamUtils;
import org.springframework.util.function.ThrowingConsumer;

/** The dead-letter operations. They declare nothing and start no thread before their first use. */
public final class Operations implements DeadLetterOperations, SmartLifecycle {

    /** How often other instances hear of the progress here. */
    static final Duration HEARTBEAT = Duration.ofMillis(400);

    private static final Duration CHECKPOINT = Duration.ofMinutes(1);
    private static final long MOST_IMPORT_BYTES = 4L << 30;

    private final Targets targets;
    private final Buses buses;
    private final Pauses pauses;
    private final OperationSettings settings;
    private final Tools tools;
    private final Searches searches;
    private final Jobs jobs;
    private final Map<Broker, Desk> desks = new ConcurrentHashMap<>();
    private @Nullable ScheduledExecutorService heart;
    private volatile boolean running;

    public Operations(
            Targets targets,
            Buses buses,
            Pauses pauses,
            OperationSettings settings,
            Instance instance,
            Supplier<@Nullable OperatorEvents> journal) {
        this.targets = targets;
        this.buses = buses;
        this.pauses = pauses;
        this.settings = settings;
        this.tools = new Tools(new Views(new Secrets(settings.secrets())), instance, settings.canaryWait(), journal);
        this.searches = new Searches(tools.views());
        this.jobs = new Jobs(tools);
    }

    @Override
    public List<QueueSummary> queues() {
        List<QueueSummary> summaries = new ArrayList<>();
        Map<Broker, String> down = new HashMap<>();
        for (Target target : targets.all()) {
            String problem = down.get(target.broker());
            try {
                if (problem == null) {
                    summaries.add(desk(target).summary(target, pauses.isPaused(target.broker(), target.queue())));
                    continue;
                }
            } catch (AmqpException e) {
                problem = "Cannot ask the broker: " + Traces.message(NestedExceptionUtils.getMostSpecificCause(e));
                if (Wire.refusal(e) == 0) {
                    down.put(target.broker(), problem);
                }
            }
            summaries.add(new QueueSummary(
                    target.name(), 0, 0, false, List.of(), target.deadLetterQueue(), 0, null, problem));
        }
        return summaries;
    }

    @Override
    public DeadLetterPage search(String queue, Selection selection, int size, @Nullable String page) {
        Target target = targets.get(queue);
        return searches.page(desk(target), target, false, selection, size, page);
    }

    @Override
    public DeadLetterPage waiting(String queue, Selection selection, int size, @Nullable String page) {
        Target target = targets.get(queue);
        return searches.page(desk(target), target, true, selection, size, page);
    }

    @Override
    public DeadLetterPage.Detail message(String queue, String id) {
        Target target = targets.get(queue);
        return searches.detail(desk(target), target, id);
    }

    @Override
    public DeadLetterJob start(String queue, DeadLetterJob.Request request, String by) {
        Target target = targets.get(queue);
        return jobs.start(desk(target), target, request, by);
    }

    @Override
    public List<DeadLetterJob> jobs() {
        Map<Broker, List<Target>> byBroker = targets.all().stream().collect(Collectors.groupingBy(Target::broker));
        List<DeadLetterJob> all = new ArrayList<>();
        byBroker.values().forEach(known -> {
            Set<String> names = known.stream().map(Target::name).collect(Collectors.toSet());
            desk(known.get(0)).ledger().jobs().stream()
                    .filter(job -> names.contains(job.queue()))
                    .forEach(all::add);
        });
        all.sort(Comparator.comparing(DeadLetterJob::created).reversed());
        return all;
    }

    @Override
    public DeadLetterJob job(String id) {
        return jobs().stream()
                .filter(job -> job.id().equals(id))
                .findFirst()
                .orElseThrow(() -> new NoSuchElementException("There is no job '%s'".formatted(Text.line(id, 100))));
    }

    @Override
    public DeadLetterJob cancel(String id, String by) {
        DeadLetterJob job = job(id);
        if (!job.state().isOver()) {
            desk(targets.get(job.queue())).ledger().cancel(id, by);
        }
        return job;
    }

    @Override
    public DeadLetterPage.Detail original(String jobId) {
        Stored original = desk(targets.get(job(jobId).queue())).ledger().original(jobId);
        if (original == null) {
            throw new NoSuchElementException("The job '%s' edited no message".formatted(jobId));
        }
        return tools.views().detail(original, 1, false);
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
    public DeadLetterJob exportJsonLines(String queue, Selection selection, OutputStream out, String by) {
        requireJackson();
        Target target = targets.get(queue);
        Run run = run(target, Action.EXPORT, jobs.describe(selection), by);
        return Jobs.now(desk(target), run, () -> {
            write(target, selection, letter -> {
                run.stopIfCancelled();
                JsonLines.write(letter, out);
                List.of(run.total, run.examined, run.matched, run.done).forEach(AtomicLong::incrementAndGet);
            });
            return "";
        });
    }

    @Override
    public void exportCsv(String queue, Selection selection, OutputStream out) {
        Target target = targets.get(queue);
        try {
            out.write(Csv.HEADING.getBytes(UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        write(
                target,
                selection,
                letter -> out.write(
                        Csv.line(tools.views().row(letter, tools.views().ref(letter), 1, false))
                                .getBytes(UTF_8)));
    }

    @Override
    public DeadLetterJob importJsonLines(String queue, InputStream in, String by) {
        requireJackson();
        Target target = targets.get(queue);
        Run run = run(target, Action.IMPORT, "JSON Lines", by);
        Import lines = new Import(run, target);
        try (Spool spool = Spool.of(out -> StreamUtils.copyRange(in, out, 0, MOST_IMPORT_BYTES))) {
            Assert.isTrue(
                    Files.size(spool.file()) <= MOST_IMPORT_BYTES,
                    "An import can have at most 4 GiB. Split the file between lines");
            lines.check(spool.file());
            return Jobs.now(desk(target), run, () -> {
                lines.store(spool.file());
                return "";
            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void start() {
        running = true;
    }

    /** Jobs get a moment to remove what they have sent, and to go on record as stopped. */
    @Override
    public void stop() {
        running = false;
        desks.values().forEach(desk -> desk.ledger().running().forEach(run -> run.cancel("The application stopped")));
        Threads.waitWhile(
                () -> desks.values().stream()
                        .anyMatch(desk -> !desk.ledger().running().isEmpty()),
                Duration.ofSeconds(5));
        synchronized (this) {
            if (heart != null) {
                heart.shutdownNow();
                heart = null;
            }
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 3;
    }

    private DeadLetterJob setPaused(Target target, boolean paused, String by) {
        Assert.state(settings.pausable(), "Pausing is off, as secondwind.dead-letters.pausable is false");
        return Jobs.now(desk(target), run(target, paused ? Action.PAUSE : Action.RESUME, "all instances", by), () -> {
            pauses.set(target.broker(), target.queue(), paused);
            return target.route() == null && paused ? "Only consumers that use Second Wind obey a pause" : "";
        });
    }

    private void write(Target target, Selection selection, ThrowingConsumer<Stored> writer) {
        searches.each(desk(target), target, false, selection, writer, () -> {});
    }

    private Run run(Target target, Action action, String what, String by) {
        return new Run(target.name(), action, what, false, by, tools.instance().host());
    }

    private Desk desk(Target target) {
        startHeart();
        return desks.computeIfAbsent(
                        target.broker(), broker -> new Desk(broker, buses.of(broker), settings, searches::forget))
                .connected();
    }

    private synchronized void startHeart() {
        if (heart == null) {
            heart = Threads.single("secondwind-operations");
            Threads.every(heart, HEARTBEAT, () -> {
                searches.expire();
                desks.values().forEach(desk -> {
                    desk.readers().announce();
                    desk.ledger().announce();
                });
            });
            Threads.every(
                    heart,
                    CHECKPOINT,
                    () -> desks.values().forEach(desk -> desk.ledger().checkpoint()));
        }
    }

    private static void requireJackson() {
        Assert.state(
                ClassUtils.isPresent("tools.jackson.databind.json.JsonMapper", Operations.class.getClassLoader()),
                "JSON Lines need Jackson. Add spring-boot-starter-jackson");
    }
}
