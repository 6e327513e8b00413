package dev.secondwind.operations;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.broker.Broker;
import dev.secondwind.control.Bus;
import dev.secondwind.control.Note;
import dev.secondwind.control.Shipment;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Reissuer;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.AmqpIOException;

/**
 * The jobs of all instances on one broker. A job is written to the audit queue before it changes anything and when it
 * ends. In between, its progress goes round in notes.
 */
final class Ledger {

    private static final Log log = LogFactory.getLog("dev.secondwind.audit");
    private static final String QUEUE = "secondwind.audit";
    private static final String TOPIC = "jobs";
    private static final String JOB = "job";
    private static final int MOST_RECORDS = 20_000;
    private static final long SILENCE_NANOS = Duration.ofSeconds(10).toNanos();

    private static final List<Declaration> PLAN = List.of(new Declaration.OfQueue(
            QUEUE,
            Map.of(Arguments.TYPE, "quorum", Arguments.DELIVERY_LIMIT, Integer.MAX_VALUE, "x-max-length", MOST_RECORDS),
            Set.of()));

    private record Heard(DeadLetterJob job, long at) {}

    private final Broker broker;
    private final Bus bus;
    private final Readers readers;
    private final Consumer<String> changed;
    private final Map<String, Heard> heard = new ConcurrentHashMap<>();
    private final Map<String, Run> here = new ConcurrentHashMap<>();
    private final ReentrantLock loading = new ReentrantLock();
    private int loadedOn;

    /** @param changed told of a queue that a job has worked on */
    Ledger(Broker broker, Bus bus, Readers readers, Consumer<String> changed) {
        this.broker = broker;
        this.bus = bus;
        this.readers = readers;
        this.changed = changed;
        bus.listen(TOPIC, note -> {
            Run run = here.get(note.get("id"));
            if (note.type().equals(JOB)) {
                merge(job(note));
            } else if (run != null) {
                run.cancel("Cancelled by " + note.get("by"));
            }
        });
    }

    /** @throws AmqpException if it cannot be put on record, in which case it must not run */
    void begin(Run run) {
        try {
            broker.topology().declare(PLAN);
        } catch (IOException e) {
            throw new AmqpIOException(e);
        }
        write(run.job());
        here.put(run.id(), run);
        bus.send(TOPIC, note(run.job())).await();
    }

    /** Puts the counts so far on record, in case this instance dies. */
    void checkpoint() {
        here.values()
                .forEach(run -> new Shipment(broker)
                        .add(Destination.queue(QUEUE), note(run.job()).raw()));
    }

    void end(Run run, State state, String message) {
        DeadLetterJob job = run.job(state, message);
        log.info(Text.line(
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
        try {
            write(job);
        } catch (AmqpException e) {
            log.warn("The end of job %s is missing from '%s': %s".formatted(job.id(), QUEUE, e.getMessage()));
        }
        merge(job);
        here.remove(job.id());
        bus.send(TOPIC, note(job));
    }

    void announce() {
        here.values().forEach(run -> bus.send(TOPIC, note(run.job())));
    }

    void cancel(String id, String by) {
        Run run = here.get(id);
        if (run != null) {
            run.cancel("Cancelled by " + by);
        } else {
            String trouble = bus.send(TOPIC, new Note("cancel", Map.of("id", id, "by", by)))
                    .await();
            if (trouble != null) {
                throw new AmqpException(trouble);
            }
        }
    }

    Collection<Run> running() {
        return here.values();
    }

    Collection<DeadLetterJob> jobs() {
        load();
        // Those here first: one that ends meanwhile is among the heard by the time that those are read.
        Map<String, DeadLetterJob> jobs = new HashMap<>();
        here.forEach((id, run) -> jobs.put(id, run.job()));
        heard.forEach((id, one) -> jobs.putIfAbsent(
                id, System.nanoTime() - one.at() < SILENCE_NANOS ? one.job() : interrupted(one.job())));
        return jobs.values();
    }

    /** The whole message is the record, with the job's id in a header. */
    void keepOriginal(String jobId, Raw message) {
        Shipment.store(broker, Destination.queue(QUEUE), Reissuer.asOriginal(message, jobId))
                .awaitDurable();
    }

    @Nullable
    Stored original(String jobId) {
        List<Stored> found = new ArrayList<>();
        readers.scan(QUEUE, false, record -> {
            if (jobId.equals(Reissuer.originalOf(record))) {
                found.add(record);
            }
        });
        return found.isEmpty() ? null : found.get(0);
    }

    private void write(DeadLetterJob job) {
        Shipment.store(broker, Destination.queue(QUEUE), note(job).raw());
    }

    /** Once for each connection, as notes keep it up to date while that lasts. */
    private void load() {
        loading.lock();
        try {
            int connection = bus.connect();
            if (connection != loadedOn) {
                readers.scan(QUEUE, false, record -> {
                    try {
                        if (Reissuer.originalOf(record) == null) {
                            merge(job(Note.read(record.raw())));
                        }
                    } catch (RuntimeException e) {
                        log.debug("Skipped a record that cannot be read", e);
                    }
                });
                loadedOn = connection;
            }
        } finally {
            loading.unlock();
        }
    }

    private void merge(DeadLetterJob job) {
        heard.merge(
                job.id(),
                new Heard(job, System.nanoTime()),
                (old, fresh) -> old.job().state().isOver()
                                || (!job.state().isOver()
                                        && job.updated().isBefore(old.job().updated()))
                        ? old
                        : fresh);
        if (job.state().isOver() && job.done() > 0) {
            changed.accept(job.queue());
        }
        if (heard.size() > MOST_RECORDS + 1_000) {
            heard.values().stream()
                    .map(Heard::job)
                    .sorted(Comparator.comparing(DeadLetterJob::created))
                    .limit(1_000)
                    .forEach(old -> heard.remove(old.id()));
        }
    }

    private static DeadLetterJob interrupted(DeadLetterJob job) {
        if (job.state().isOver()) {
            return job;
        }
        Map<String, String> fields = new HashMap<>(note(job).fields());
        fields.put("state", State.INTERRUPTED.name());
        fields.put("message", "Its instance stopped answering. What it had not finished is still in the queue");
        return job(new Note(JOB, fields));
    }

    private static Note note(DeadLetterJob job) {
        Map<String, String> fields = new HashMap<>(Map.of(
                "id",
                job.id(),
                "queue",
                job.queue(),
                "what",
                job.what(),
                "by",
                job.by(),
                "host",
                job.host(),
                "message",
                job.message()));
        Map.<String, Object>of(
                        "action",
                        job.action(),
                        "dryRun",
                        job.dryRun(),
                        "state",
                        job.state(),
                        "total",
                        job.total(),
                        "examined",
                        job.examined(),
                        "matched",
                        job.matched(),
                        "done",
                        job.done(),
                        "created",
                        job.created(),
                        "updated",
                        job.updated())
                .forEach((name, value) -> fields.put(name, value.toString()));
        return new Note(JOB, fields);
    }

    private static DeadLetterJob job(Note note) {
        return new DeadLetterJob(
                note.get("id"),
                note.get("queue"),
                Action.valueOf(note.get("action")),
                note.get("what"),
                Boolean.parseBoolean(note.get("dryRun")),
                note.get("by"),
                note.get("host"),
                State.valueOf(note.get("state")),
                note.number("total"),
                note.number("examined"),
                note.number("matched"),
                note.number("done"),
                note.get("message"),
                Instant.parse(note.get("created")),
                Instant.parse(note.get("updated")));
    }
}
