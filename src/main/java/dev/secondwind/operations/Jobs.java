package dev.secondwind.operations;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.Text;
import dev.secondwind.publish.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Puts jobs on record and runs them, those on one queue in the order in which they came. */
final class Jobs {

    private static final Log log = LogFactory.getLog(Jobs.class);
    private static final int MOST_WAITING = 100;

    interface Work {
        /** Returns what the record should say. */
        String run() throws IOException;
    }

    private final Tools tools;

    /** For each dead-letter queue, when its latest job has ended. */
    private final Map<List<Object>, CompletableFuture<Void>> latest = new ConcurrentHashMap<>();

    Jobs(Tools tools) {
        this.tools = tools;
    }

    DeadLetterJob start(Desk desk, Target target, Request request, String by) {
        Assert.state(
                desk.ledger().running().size() < MOST_WAITING,
                "Too many jobs are waiting. Cancel some, or let them finish");
        // A queue that cannot be read is refused now, and not in a job that the caller would have to look up.
        Job.sources(request, target, desk);
        Run run = new Run(
                target.name(),
                request.action(),
                describe(request),
                request.dryRun(),
                by,
                tools.instance().host());
        desk.ledger().begin(run);
        DeadLetterJob queued = run.job();
        CompletableFuture<Void> ended = new CompletableFuture<>();
        CompletableFuture<Void> before = requireNonNullElse(
                latest.put(List.of(target.broker(), target.deadLetterQueue()), ended),
                CompletableFuture.completedFuture(null));
        Runnable waiting = () -> {
            run.stopIfCancelled();
            run.report(State.QUEUED, "Waiting for another job on this queue");
        };
        Threads.detached("secondwind-job", () -> {
            try {
                finish(desk, run, () -> {
                    while (!Threads.waitWhile(() -> !before.isDone(), Duration.ofMillis(100))) {
                        waiting.run();
                    }
                    try (Turn turn = desk.readers().jobsTurn(target.deadLetterQueue(), waiting)) {
                        run.report(State.RUNNING, "");
                        return new Job(run, request, target, desk, tools).work(turn);
                    }
                });
            } catch (RuntimeException e) {
                log.debug("Job " + run.id() + " failed, as its record says", e);
            } finally {
                ended.complete(null);
            }
        });
        return queued;
    }

    /** A job that is done by the time that the call returns. */
    static DeadLetterJob now(Desk desk, Run run, Work work) {
        run.report(State.RUNNING, "");
        desk.ledger().begin(run);
        return finish(desk, run, work);
    }

    String describe(Selection selection) {
        List<String> parts = new ArrayList<>();
        Set<String> ids = selection.ids();
        add(
                parts,
                "text '%s'",
                selection.text() == null ? null : tools.views().secrets().mask(selection.text()));
        add(parts, "group %s", selection.group());
        add(parts, "ids %s", ids == null ? null : Text.line(String.join(" ", new TreeSet<>(ids)), 400));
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

    private static DeadLetterJob finish(Desk desk, Run run, Work work) {
        State state = State.FAILED;
        String message = "";
        try {
            message = work.run().strip();
            state = State.DONE;
        } catch (Run.Ended e) {
            state = e.state;
            message = String.valueOf(e.getMessage());
        } catch (IOException e) {
            message = e.toString();
            throw new UncheckedIOException(e);
        } catch (RuntimeException | Error e) {
            message = requireNonNullElse(e.getMessage(), e.toString());
            throw e;
        } finally {
            desk.ledger().end(run, state, message);
        }
        return run.job(state, message);
    }
}
