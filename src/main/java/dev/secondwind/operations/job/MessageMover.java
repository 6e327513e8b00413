package dev.secondwind.operations.job;

import static java.util.Objects.requireNonNull;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.BrowseAbortedException;
import dev.secondwind.operations.browse.HeldMessage;
import dev.secondwind.operations.browse.MessageBatch;
import dev.secondwind.operations.browse.QueueBrowser;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.operations.search.MessageMasker;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Route;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Does a job's action to some held messages. Each is removed only after the broker has confirmed its copies. */
final class MessageMover {

    /** The most that can be sent twice if the application dies. */
    static final int MAX_IN_FLIGHT = 1_000;

    private static final int ALWAYS_REMEMBERED = 10_000;

    private final ActiveJob job;
    private final Request request;
    private final TargetQueue target;
    private final MessageScope scope;
    private final JobServices services;
    private final OperatorCopier copier;
    private final @Nullable BacklogThrottle throttle;
    private final Consumer<StoredMessage> dropped;

    /** Copied, but taken back by the broker before they could be removed. By fingerprint, with how many there are. */
    private final Map<Long, Integer> awaitingRemoval = new HashMap<>();

    /** The refs of what has been moved since the snapshots were last told; null for nothing. */
    private LongStream.@Nullable Builder unreportedRefs;

    /** @param dropped told of each message that the target dropped, and that is in its old queue to be sent again */
    MessageMover(
            ActiveJob job,
            Request request,
            MessageScope scope,
            JobServices services,
            @Nullable BacklogThrottle throttle,
            Consumer<StoredMessage> dropped) {
        this.throttle = throttle;
        this.dropped = dropped;
        this.job = job;
        this.request = request;
        this.scope = scope;
        this.target = scope.target();
        this.services = services;
        this.copier = target.copier();
    }

    /** @param unsent told of each message that stays without having been copied */
    void move(MessageBatch batch, List<HeldMessage> messages, boolean canaries, Consumer<StoredMessage> unsent) {
        long startedAt = System.currentTimeMillis();
        boolean held = batch.isHeld();
        ConfirmedPublishes publishes = new ConfirmedPublishes(target.broker());
        List<BooleanSupplier> stored = messages.stream()
                .<BooleanSupplier>map(one -> held ? send(publishes, one.message(), canaries) : () -> false)
                .toList();
        String trouble = publishes.await(() -> job.isCancelled() || !batch.isHeld());
        publishes.awaitDurable();
        List<HeldMessage> moved = new ArrayList<>();
        for (int i = 0; i < messages.size(); i++) {
            if (stored.get(i).getAsBoolean()) {
                moved.add(messages.get(i));
            } else {
                unsent.accept(messages.get(i).message());
            }
        }
        if (throttle != null) {
            restoreDropped(
                    throttle.sent(moved.stream().map(HeldMessage::message).toList()), moved);
        }
        moved.forEach(one -> record(one.message(), startedAt));
        moved.forEach(one -> rememberRef(one.message()));
        job.done.addAndGet(moved.size());
        moved.sort(Comparator.comparingLong(HeldMessage::tag));
        remove(batch, moved);
        if (trouble != null) {
            job.stopIfCancelled();
            throw new ActiveJob.EndedException(
                    DeadLetterJob.State.FAILED, trouble + ". What was not confirmed stays where it was");
        }
    }

    /** Removes those of the batch that were copied before, and returns the rest. */
    List<HeldMessage> removeCopiedEarlier(MessageBatch batch) {
        if (awaitingRemoval.isEmpty()) {
            return batch.messages();
        }
        List<HeldMessage> copied = new ArrayList<>();
        List<HeldMessage> rest = new ArrayList<>();
        for (HeldMessage held : batch.messages()) {
            long fingerprint = held.message().fingerprint();
            (awaitingRemoval.containsKey(fingerprint) ? copied : rest).add(held);
            awaitingRemoval.computeIfPresent(fingerprint, (key, count) -> count == 1 ? null : count - 1);
        }
        remove(batch, copied);
        return rest;
    }

    /** For a dry run. Throws as the replay would. */
    void checkEdit(List<HeldMessage> messages) {
        messages.forEach(one -> edited(one.message()));
    }

    /** One pass over a queue. The snapshots learn what was moved before another can browse it. */
    boolean browse(BrowsableQueue source, Predicate<QueueBrowser> pass) {
        return scope.queues().browsers().read(source, MAX_IN_FLIGHT, job::stopIfCancelled, browser -> {
            try {
                return pass.test(browser);
            } finally {
                reportToSnapshots();
            }
        });
    }

    /** How many messages the target can take now; 0 if the job was cancelled or became overdue first. */
    int awaitRoom(List<HeldMessage> coming, BooleanSupplier overdue) {
        return throttle == null
                ? MAX_IN_FLIGHT
                : throttle.awaitRoom(coming, () -> job.isCancelled() || overdue.getAsBoolean());
    }

    private void reportToSnapshots() {
        if (unreportedRefs != null) {
            services.snapshots().removed(scope, unreportedRefs.build().toArray());
            unreportedRefs = null;
        }
    }

    /**
     * An identical message that comes later, or this very one when it fails again, must not pass for it in an older
     * snapshot. A ref takes time, so a long job leaves out those messages that only a duplicate could equal.
     */
    private void rememberRef(StoredMessage message) {
        unreportedRefs = unreportedRefs == null ? LongStream.builder() : unreportedRefs;
        if (!message.isUnique() || job.done.get() < ALWAYS_REMEMBERED) {
            unreportedRefs.add(services.masker().ref(message));
        }
    }

    boolean hasPendingRemovals() {
        return !awaitingRemoval.isEmpty();
    }

    private void remove(MessageBatch batch, List<HeldMessage> messages) {
        boolean held = batch.isHeld();
        try {
            batch.remove(messages);
        } catch (BrowseAbortedException e) {
            // If the ack may have got through, a message that looks the same later could be another one.
            messages.stream()
                    .map(HeldMessage::message)
                    .filter(message -> !held || message.isUnique())
                    .forEach(message -> awaitingRemoval.merge(message.fingerprint(), 1, Integer::sum));
            throw e;
        }
        if (!held) {
            throw new BrowseAbortedException(target.queue(), "it took the messages back");
        }
    }

    /** An original that is still held stays. One that is gone is stored again, as a dead letter. */
    @SuppressWarnings("ReferenceEquality") // Two messages can look the same.
    private void restoreDropped(List<StoredMessage> lost, List<HeldMessage> moved) {
        for (StoredMessage message : lost) {
            if (moved.removeIf(one -> one.message() == message)) {
                dropped.accept(message);
                continue;
            }
            job.done.decrementAndGet();
            boolean letter = request.action() == Action.REPLAY;
            ConfirmedPublishes.store(
                    target.broker(),
                    Destination.queue(target.deadLetterQueue()),
                    letter ? copier.whole(message) : copier.parked(message, services.instance(), Instant.now()));
            if (letter) {
                dropped.accept(message);
            }
        }
    }

    private BooleanSupplier send(ConfirmedPublishes publishes, StoredMessage message, boolean canary) {
        Destination home = Destination.queue(target.queue());
        return switch (request.action()) {
            case REPLAY -> publishes.add(home, copier.replay(message, body(message), canary ? job.id() : null));
            case RUN_NOW -> publishes.add(home, copier.dueNow(message, System.currentTimeMillis()));
            case PARK -> {
                Route route = requireNonNull(target.route());
                RawMessage letter = copier.parked(message, services.instance(), Instant.now());
                BooleanSupplier kept = publishes.add(route.deadLetters(), letter);
                BooleanSupplier alerted = publishes.add(route.alerts(), letter);
                yield () -> kept.getAsBoolean() && alerted.getAsBoolean();
            }
            default -> () -> true;
        };
    }

    private byte[] body(StoredMessage message) {
        byte[] body = edited(message);
        if (request.body() != null) {
            services.auditLog().keepOriginal(job.id(), copier.whole(message));
        }
        return body;
    }

    private byte[] edited(StoredMessage message) {
        String edited = request.body();
        if (edited == null) {
            return message.raw().body();
        }
        MessageMasker masker = services.masker();
        Assert.isTrue(
                masker.detail(message, 1, false).editable(), "Only a body that is shown whole, as text, can be edited");
        return BodyEdit.apply(masker.secrets(), message.raw(), edited);
    }

    private void record(StoredMessage message, long startedAt) {
        OperatorEvents journal = services.journal().get();
        String id = message.id();
        if (journal == null || id == null) {
            return;
        }
        if (request.action() == Action.REPLAY) {
            journal.replayed(target.queue(), id, startedAt, job.by());
        } else if (request.action() == Action.RUN_NOW) {
            journal.ranNow(target.queue(), id, startedAt, job.by());
        } else if (request.action() == Action.DISCARD) {
            journal.discarded(target.queue(), id, job.by());
        } else if (request.action() == Action.PARK) {
            journal.parked(target.queue(), id, job.by());
        }
    }
}
