package dev.secondwind.operations;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.Stored;
import dev.secondwind.operations.Reading.Batch;
import dev.secondwind.operations.Reading.Held;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * Acts on the selected messages among those that are there when it begins.
 *
 * <p>At full speed that is one pass. A slow job cannot hold its messages throughout: the broker would take them back,
 * and nobody could search. So it first notes which messages it means, and then finds them again in as many passes as it
 * needs.
 */
final class Job {

    /** The most that can be sent twice if the application dies. */
    private static final int IN_FLIGHT = 1_000;

    private static final Duration LONGEST_HOLD = Duration.ofSeconds(30);
    private static final Duration SHORTEST_HOLD = Duration.ofSeconds(1);
    private static final int MOST_FRUITLESS_PASSES = 5;
    private static final int NAMED_IN_THE_RECORD = 25;

    private final Run run;
    private final Request request;
    private final Target target;
    private final Desk desk;
    private final Tools tools;
    private final Mover mover;
    private final Sieve sieve;
    private final boolean waiting;
    private final long limit;
    private final Instant began = Instant.now();
    private long ownerless;
    private long nextSend = System.nanoTime();

    Job(Run run, Request request, Target target, Desk desk, Tools tools) {
        this.run = run;
        this.request = request;
        this.target = target;
        this.desk = desk;
        this.tools = tools;
        this.mover = new Mover(run, request, target, desk.ledger(), tools);
        this.waiting = isAboutRetries(request);
        this.sieve = new Sieve(request.selection(), waiting, tools.views());
        this.limit = request.body() != null ? 1 : requireNonNullElse(request.limit(), Integer.MAX_VALUE);
    }

    /** The queues to read. A job that takes every message gives none back, so no delivery limit can harm it. */
    static List<String> sources(Request request, Target target, Desk desk) {
        return takesAll(request, target) ? target.sources(false) : desk.readable(target, isAboutRetries(request));
    }

    /** Returns what its record should say. */
    String work(Turn turn) {
        List<String> sources = sources(request, target, desk);
        if ((request.action() == Action.REPLAY || request.action() == Action.RUN_NOW)
                && turn.wire().find(target.queue()) == null) {
            throw new Run.Ended(
                    State.FAILED,
                    "The queue '%s' does not exist, so the messages stay where they are".formatted(target.queue()));
        }
        long gone = 0;
        if (request.dryRun()) {
            select(sources, (batch, chosen) -> {});
        } else if (request.rate() == null && request.canary() == null && !waiting) {
            select(sources, (batch, chosen) -> mover.move(batch, chosen, false, message -> {}));
        } else {
            gone = workSlowly(sources, turn);
        }
        return (gone == 0 ? "" : gone + " had left by their turn. ")
                + (ownerless == 0
                        ? ""
                        : ownerless
                                + " in the shared dead-letter queue do not name their queue, and were left. Select those by id");
    }

    private static boolean takesAll(Request request, Target target) {
        return request.equals(Request.of(request.action(), Selection.ALL))
                && !isAboutRetries(request)
                && target.siblings().isEmpty();
    }

    private static boolean isAboutRetries(Request request) {
        return request.action() == Action.RUN_NOW || request.action() == Action.PARK;
    }

    private void select(List<String> sources, BiConsumer<Batch, List<Held>> action) {
        for (String queue : sources) {
            desk.readers().read(queue, waiting, IN_FLIGHT, run::stopIfCancelled, reading -> {
                run.total.addAndGet(reading.total());
                for (Batch batch;
                        run.matched.get() < limit && !run.isCancelled() && (batch = reading.next()) != null; ) {
                    List<Held> chosen = new ArrayList<>();
                    for (Held held : batch.messages()) {
                        if (run.matched.get() < limit && isMeant(held.message())) {
                            explain(held.message(), run.matched.incrementAndGet());
                            chosen.add(held);
                        }
                    }
                    action.accept(batch, chosen);
                    run.examined.addAndGet(batch.messages().size());
                }
                if (!takesAll(request, target)) {
                    reading.keepOrder();
                }
                return true;
            });
            run.stopIfCancelled();
        }
    }

    /** The id of a group, or a ref, would mean nothing to a reader of the audit record once the messages are gone. */
    private void explain(Stored message, long index) {
        String group = request.selection().group();
        String id = message.id();
        if (group != null && index == 1 && !message.exception().isEmpty()) {
            run.reword(
                    group,
                    ClassUtils.getShortName(message.exception())
                            + message.frame().replaceFirst("^[^(]+", " "));
        }
        if (request.selection().ids() != null && index <= NAMED_IN_THE_RECORD && id != null) {
            run.reword(Views.hex(tools.views().ref(message)), id);
        }
    }

    private boolean isMeant(Stored message) {
        if (!target.shows(message) || !sieve.test(message) || hasJumpedTheQueue(message)) {
            return false;
        }
        boolean doubtful = target.owner(message) == null && request.selection().ids() == null;
        ownerless += doubtful ? 1 : 0;
        return !doubtful;
    }

    /** Other new arrivals stay behind the messages that were counted at the start. */
    private boolean hasJumpedTheQueue(Stored message) {
        Instant at = requireNonNullElse(message.raw().properties().getPriority(), 0) > 0 ? message.parkedAt() : null;
        return at != null && at.isAfter(began);
    }

    private long workSlowly(List<String> sources, Turn turn) {
        LongStream.Builder chosen = LongStream.builder();
        select(
                sources,
                (batch, messages) ->
                        messages.forEach(held -> chosen.add(held.message().fingerprint())));
        run.examined.set(run.total.get());
        Plan plan = new Plan(chosen.build().toArray());
        if (request.canary() != null && plan.left() > 0) {
            Canary canary = new Canary();
            desk.canaries().put(run.id(), canary);
            try {
                follow(plan, sources, turn, request.canary(), true);
                run.report(State.RUNNING, "Waiting to see whether the first " + run.done + " succeed");
                canary.judge(run, desk, target, run.done.get(), tools.canaryWait());
                run.report(State.RUNNING, "The first " + run.done + " succeeded");
            } finally {
                desk.canaries().remove(run.id());
            }
        }
        follow(plan, sources, turn, Long.MAX_VALUE, false);
        return plan.left();
    }

    /** Acts on messages of the plan until this many are done in all. */
    private void follow(Plan plan, List<String> sources, Turn turn, long until, boolean canaries) {
        for (String queue : sources) {
            int fruitless = 0;
            for (boolean finished = false;
                    !finished && ((plan.left() > 0 && run.done.get() < until) || mover.hasDebts()); ) {
                long before = run.done.get();
                try {
                    finished = desk.readers().read(queue, waiting, IN_FLIGHT, run::stopIfCancelled, reading -> {
                        boolean whole = pass(plan, queue, reading, until, canaries);
                        reading.keepOrder();
                        return whole;
                    });
                } catch (Reading.Lost e) {
                    fruitless = run.done.get() > before ? 0 : fruitless + 1;
                    // Without the connection, the job's turn is gone too.
                    if (!turn.wire().isOpen() || fruitless == MOST_FRUITLESS_PASSES) {
                        throw e;
                    }
                }
                run.stopIfCancelled();
                if (!finished) {
                    Turn.letOthersIn();
                    // Each pass is one more look at all that is left.
                    desk.readable(target, waiting);
                }
            }
        }
    }

    /** False if it gave the messages back before it was through. */
    private boolean pass(Plan plan, String queue, Reading reading, long until, boolean canaries) {
        Integer rate = request.rate();
        int atOnce = rate == null ? IN_FLIGHT : Math.max(1, rate / 20);
        long opened = System.nanoTime();
        // Counted from the first message, and in proportion to the time that it took to get there.
        Long acting = null;
        for (Batch batch;
                ((plan.left() > 0 && run.done.get() < until) || mover.hasDebts())
                        && (batch = reading.next()) != null; ) {
            Iterator<Held> messages = mover.settleDebts(batch).iterator();
            while (messages.hasNext() && run.done.get() < until) {
                Duration hold = desk.readers().isWanted(queue) ? SHORTEST_HOLD : LONGEST_HOLD;
                if (run.isCancelled()
                        || (acting != null && System.nanoTime() - acting > hold.toNanos() + (acting - opened))) {
                    return false;
                }
                List<Held> chosen = new ArrayList<>();
                while (messages.hasNext() && chosen.size() < Math.min(atOnce, until - run.done.get())) {
                    Held held = messages.next();
                    if (plan.take(held.message())) {
                        chosen.add(held);
                    }
                }
                if (!chosen.isEmpty()) {
                    acting = acting == null ? Long.valueOf(System.nanoTime()) : acting;
                    pace(rate, chosen.size());
                    mover.move(batch, chosen, canaries, plan::putBack);
                }
            }
        }
        return true;
    }

    /** Time that was lost is not made up for, as that would be a burst. */
    private void pace(@Nullable Integer rate, int messages) {
        if (rate != null) {
            long now = System.nanoTime();
            long wait = Math.max(0, nextSend - now);
            Threads.waitWhile(() -> true, Duration.ofNanos(wait));
            nextSend = now + wait + messages * 1_000_000_000L / rate;
        }
    }
}
