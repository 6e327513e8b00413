package dev.secondwind.operations.job;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.ParkingOrder;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.BrowseAbortedException;
import dev.secondwind.operations.browse.HeldMessage;
import dev.secondwind.operations.browse.MessageBatch;
import dev.secondwind.operations.browse.QueueBrowser;
import dev.secondwind.operations.browse.QueueLock;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.snapshot.HashCounts;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The messages that a slow job has selected and not yet moved. It keeps only their fingerprints, and finds the messages
 * again in as many passes over the queue as it needs. Between two passes, others can browse.
 */
final class PostponedMessages {

    /** How long a job may hold messages while nobody else waits for the queue. */
    static final Duration MAX_HOLD = Duration.ofSeconds(30);

    /** And while somebody does. */
    static final Duration MIN_HOLD = Duration.ofSeconds(1);

    private static final int MAX_FRUITLESS_PASSES = 5;

    private final ActiveJob job;
    private final Request request;
    private final MessageScope scope;
    private final JobServices services;
    private final QueueLock lock;
    private final MessageMover mover;

    private LongStream.Builder added = LongStream.builder();
    private final LongStream.Builder places = LongStream.builder();
    private ReplayOrder order = new ReplayOrder(LongStream.empty());
    private HashCounts remaining = new HashCounts(new long[0]);
    private long nextSend = System.nanoTime();

    PostponedMessages(
            ActiveJob job,
            Request request,
            MessageScope scope,
            JobServices services,
            QueueLock lock,
            MessageMover mover) {
        this.job = job;
        this.request = request;
        this.scope = scope;
        this.services = services;
        this.lock = lock;
        this.mover = mover;
    }

    void add(StoredMessage message) {
        long place = placeOf(message);
        if (place != ParkingOrder.NONE && !order.isEmpty()) {
            // The target has dropped it, and the later letters of its key must wait for it again.
            putBack(message);
            return;
        }
        added.add(message.fingerprint());
        if (place != ParkingOrder.NONE) {
            places.add(place);
        }
    }

    /** Only a replay keeps the order of a key's dead letters. */
    long placeOf(StoredMessage message) {
        return request.action() == Action.REPLAY ? ReplayOrder.placeOf(message) : ParkingOrder.NONE;
    }

    /** Returns how many of the postponed messages were no longer there. */
    long moveAll(List<BrowsableQueue> sources, long limit) {
        remaining = takeAdded();
        order = new ReplayOrder(places.build());
        if (remaining.left() > 0) {
            job.examined.set(job.total.get());
        }
        if (request.canary() != null && remaining.left() > 0) {
            CanaryCheck canary = new CanaryCheck(job);
            services.canaries().put(job.id(), canary);
            try {
                moveUntil(sources, Math.min(limit, request.canary()), true);
                job.report(State.RUNNING, "Waiting to see whether the first " + job.done + " succeed");
                canary.awaitOutcome(scope.queues(), scope.target(), job.done.get(), services.canaryWait());
                job.report(State.RUNNING, "The first " + job.done + " succeeded");
            } finally {
                services.canaries().remove(job.id());
            }
        }
        long gone = 0;
        do {
            moveUntil(sources, limit, false);
            gone += remaining.left();
            remaining = takeAdded();
        } while (remaining.left() > 0);
        // More than the limit may have been postponed.
        return Math.min(gone, job.matched.get() - job.done.get());
    }

    private HashCounts takeAdded() {
        HashCounts taken = new HashCounts(added.build().toArray());
        added = LongStream.builder();
        return taken;
    }

    /** Acts on messages of the plan until this many are done in all. */
    private void moveUntil(List<BrowsableQueue> sources, long until, boolean canaries) {
        for (BrowsableQueue source : sources) {
            int fruitless = 0;
            for (boolean finished = false;
                    !finished && ((remaining.left() > 0 && job.done.get() < until) || mover.hasPendingRemovals()); ) {
                long before = job.done.get();
                // It holds nothing while the target is stuck.
                mover.awaitRoom(List.of(), mover::hasPendingRemovals);
                job.stopIfCancelled();
                // The last pass may have shown that the dead letters can no longer be browsed safely.
                BrowsableQueue checked =
                        scope.waiting() ? source : scope.queues().deadLetterQueue(scope.target(), false);
                try {
                    finished = mover.browse(checked, browser -> {
                        boolean whole = pass(source.queue(), browser, until, canaries);
                        browser.keepOrder();
                        return whole;
                    });
                } catch (BrowseAbortedException e) {
                    fruitless = job.done.get() > before ? 0 : fruitless + 1;
                    // Without the connection, the job's lock is gone too.
                    if (!lock.admin().isOpen() || fruitless == MAX_FRUITLESS_PASSES) {
                        throw e;
                    }
                }
                job.stopIfCancelled();
                if (!finished) {
                    QueueLock.yieldToWaiters();
                }
            }
        }
    }

    /** False if it gave the messages back before it was through, or met some before their turn. */
    private boolean pass(String queue, QueueBrowser browser, long until, boolean canaries) {
        Integer rate = request.rate();
        int atOnce = rate == null ? MessageMover.MAX_IN_FLIGHT : Math.max(1, rate / 20);
        long opened = System.nanoTime();
        Long acting = null;
        order.beginPass();
        for (MessageBatch batch;
                ((remaining.left() > 0 && job.done.get() < until) || mover.hasPendingRemovals())
                        && (batch = browser.next()) != null; ) {
            List<HeldMessage> wanted = new ArrayList<>(mover.removeCopiedEarlier(batch));
            wanted.removeIf(held -> !remaining.has(held.message().fingerprint()));
            if (!order.isEmpty()) {
                wanted.sort(ReplayOrder.EARLIEST_FIRST);
            }
            for (Deque<HeldMessage> messages = new ArrayDeque<>(wanted);
                    !messages.isEmpty() && job.done.get() < until; ) {
                acting = acting == null ? Long.valueOf(System.nanoTime()) : acting;
                // Counted from the first message, and in proportion to the time that it took to get there.
                long from = acting + (acting - opened);
                BooleanSupplier overdue = () -> System.nanoTime() - from
                        > (scope.queues().browsers().isWanted(queue) ? MIN_HOLD : MAX_HOLD).toNanos();
                int room = job.isCancelled() || overdue.getAsBoolean() ? 0 : mover.awaitRoom(wanted, overdue);
                if (room == 0) {
                    return false;
                }
                List<HeldMessage> chosen = takeNext(messages, Math.min(Math.min(atOnce, room), until - job.done.get()));
                awaitRate(rate, chosen.size());
                mover.move(batch, chosen, canaries, this::putBack);
            }
            if (job.isCancelled()) {
                return false;
            }
        }
        return job.done.get() >= until || !order.needsAnotherPass();
    }

    /** At most one of each key, as the broker could refuse one message and accept the next. */
    private List<HeldMessage> takeNext(Deque<HeldMessage> messages, long most) {
        List<HeldMessage> chosen = new ArrayList<>();
        Set<Long> lanes = new HashSet<>();
        while (!messages.isEmpty() && chosen.size() < most) {
            long place = placeOf(messages.element().message());
            if (place != ParkingOrder.NONE && lanes.contains(ParkingOrder.lane(place))) {
                break;
            }
            HeldMessage held = messages.remove();
            if (order.isNext(place) && remaining.take(held.message().fingerprint())) {
                order.setSent(place, true);
                lanes.add(ParkingOrder.lane(place));
                chosen.add(held);
            }
        }
        return chosen;
    }

    private void putBack(StoredMessage message) {
        remaining.putBack(message.fingerprint());
        order.setSent(placeOf(message), false);
    }

    /** Time that was lost is not made up for, as that would be a burst. */
    private void awaitRate(@Nullable Integer rate, int messages) {
        if (rate != null) {
            long now = System.nanoTime();
            long wait = Math.max(0, nextSend - now);
            Threads.sleep(Duration.ofNanos(wait));
            nextSend = now + wait + messages * 1_000_000_000L / rate;
        }
    }
}
