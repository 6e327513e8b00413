package dev.secondwind.operations.job;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.ParkingOrder;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.HeldMessage;
import dev.secondwind.operations.browse.MessageBatch;
import dev.secondwind.operations.browse.QueueLock;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.operations.snapshot.SelectedMessages;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * Acts on the selected messages among those that are there when it begins.
 *
 * <p>At full speed that is one pass. A job that is slow, by its rate or by its target's backlog, cannot hold its messages
 * throughout: the broker would take them back, and nobody could search. So it leaves them to {@link
 * PostponedMessages}.
 */
final class JobExecution {

    private static final int NAMED_IN_THE_RECORD = 25;

    private final ActiveJob job;
    private final Request request;
    private final TargetQueue target;

    private final JobServices services;

    private final @Nullable BacklogThrottle throttle;
    private final MessageMover mover;
    private final MessageScope scope;
    private final SelectedMessages selected;
    private final PostponedMessages postponed;
    private final long limit;
    private final Instant began = Instant.now();

    private boolean slow;
    private long waitedNanos;
    private long ownerless;
    private boolean keyed;

    JobExecution(ActiveJob job, Request request, MessageScope scope, JobServices services, QueueLock lock) {
        this.job = job;
        this.request = request;
        this.scope = scope;
        this.target = scope.target();
        this.services = services;
        boolean sends = request.action() == Action.REPLAY || request.action() == Action.RUN_NOW;
        this.throttle = sends
                ? BacklogThrottle.of(scope.queues(), lock.admin(), target.queue(), job, services.dropHistories())
                : null;
        this.mover = new MessageMover(job, request, scope, services, throttle, this::postpone);
        this.postponed = new PostponedMessages(job, request, scope, services, lock, mover);
        this.selected = services.snapshots().select(scope, request.selection());
        this.limit = request.body() != null ? 1 : requireNonNullElse(request.limit(), Integer.MAX_VALUE);
    }

    /** Returns what its record should say. */
    String work() {
        List<BrowsableQueue> sources = scope.sources(takesAll(request, target));
        slow = request.rate() != null || request.canary() != null || scope.waiting();
        select(sources, request.dryRun() ? (batch, chosen) -> mover.checkEdit(chosen) : this::moveOrPostpone);
        job.gone.addAndGet(selected.gone());
        job.gone.addAndGet(postponed.moveAll(sources, limit));
        long gone = job.gone.get();
        return (throttle == null ? "" : throttle.remarks())
                + (gone == 0 ? "" : gone + " had already left. ")
                + selected.remark()
                + (ownerless == 0
                        ? ""
                        : ownerless
                                + " in the shared dead-letter queue do not name their queue, and were left. Select those by id");
    }

    static boolean takesAll(Request request, TargetQueue target) {
        return request.equals(Request.of(request.action(), Selection.ALL))
                && !isAboutRetries(request)
                && target.siblings().isEmpty()
                // To find their order, it must read them and give them back.
                && !(target.keyed() && request.action() == Action.REPLAY);
    }

    static boolean isAboutRetries(Request request) {
        return request.action() == Action.RUN_NOW || request.action() == Action.PARK;
    }

    private void select(List<BrowsableQueue> sources, BiConsumer<MessageBatch, List<HeldMessage>> action) {
        for (BrowsableQueue source : sources) {
            mover.browse(source, browser -> {
                job.total.addAndGet(browser.total());
                for (MessageBatch batch;
                        (job.matched.get() < limit || keyed || selected.awaitsMore())
                                && !job.isCancelled()
                                && (batch = browser.next()) != null; ) {
                    List<HeldMessage> chosen = new ArrayList<>();
                    for (HeldMessage held : batch.messages()) {
                        if (selected.pick(held.message()) && choose(held.message())) {
                            chosen.add(held);
                        }
                    }
                    action.accept(batch, chosen);
                    job.examined.addAndGet(batch.messages().size());
                }
                if (!takesAll(request, target)) {
                    browser.keepOrder();
                }
                return true;
            });
            job.stopIfCancelled();
        }
    }

    /**
     * Whether to act on a selected message in this pass. A replay postpones a dead letter that has a key, even past the
     * limit, as only the end of the queue shows which of that key's letters is the first.
     */
    private boolean choose(StoredMessage message) {
        boolean inOrder = !request.dryRun() && postponed.placeOf(message) != ParkingOrder.NONE;
        boolean wanted = job.matched.get() < limit;
        if (!(wanted || inOrder) || !mayTake(message)) {
            return false;
        }
        if (wanted) {
            describeInRecord(message, job.matched.incrementAndGet());
        }
        if (inOrder) {
            keyed = true;
            postpone(message);
        }
        return !inOrder;
    }

    /** The id of a group, or a ref, would mean nothing to a reader of the audit record once the messages are gone. */
    private void describeInRecord(StoredMessage message, long index) {
        String group = request.selection().group();
        String id = message.id();
        if (group != null && index == 1 && !message.exception().isEmpty()) {
            job.reword(
                    group,
                    ClassUtils.getShortName(message.exception())
                            + message.frame().replaceFirst("^[^(]+", " "));
        }
        if (request.selection().ids() != null && index <= NAMED_IN_THE_RECORD && id != null) {
            job.reword(MaskedMessage.hex(services.masker().ref(message)), id);
        }
    }

    private boolean mayTake(StoredMessage message) {
        if (request.selection().snapshot() == null && hasOvertakenByPriority(message)) {
            return false;
        }
        boolean doubtful = target.owner(message) == null && request.selection().ids() == null;
        ownerless += doubtful ? 1 : 0;
        return !doubtful;
    }

    /** Other new arrivals stay behind the messages that were counted at the start. */
    private boolean hasOvertakenByPriority(StoredMessage message) {
        Instant at = requireNonNullElse(message.raw().properties().getPriority(), 0) > 0 ? message.parkedAt() : null;
        return at != null && at.isAfter(began);
    }

    private void moveOrPostpone(MessageBatch batch, List<HeldMessage> chosen) {
        // A job that takes all holds nothing from earlier batches.
        long waitedBefore = takesAll(request, target) ? waitedNanos : 0;
        int sent = 0;
        while (!slow && sent < chosen.size() && !job.isCancelled()) {
            long since = System.nanoTime() - waitedNanos;
            BooleanSupplier overdue = () -> scope.queues().browsers().isWanted(target.deadLetterQueue())
                    ? System.nanoTime() - since > PostponedMessages.MIN_HOLD.toNanos()
                    : System.nanoTime() - since - waitedBefore > PostponedMessages.MAX_HOLD.toNanos();
            int room = mover.awaitRoom(sent == 0 ? chosen : List.of(), overdue);
            waitedNanos = System.nanoTime() - since;
            List<HeldMessage> next = chosen.subList(sent, Math.min(chosen.size(), sent + room));
            mover.move(batch, next, false, message -> {});
            sent += next.size();
            slow = throttle != null && overdue.getAsBoolean();
        }
        chosen.subList(sent, chosen.size()).forEach(held -> postpone(held.message()));
    }

    private void postpone(StoredMessage message) {
        postponed.add(message);
    }
}
