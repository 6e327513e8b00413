package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.control.Shipment;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Reissuer;
import dev.secondwind.envelope.Stored;
import dev.secondwind.journal.OperatorEvents;
import dev.secondwind.operations.Reading.Held;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Route;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.springframework.util.Assert;

/** Does a job's action to some held messages. Each is removed only after the broker has confirmed its copies. */
final class Mover {

    private final Run run;
    private final Request request;
    private final Target target;
    private final Ledger ledger;
    private final Tools tools;
    private final Reissuer reissuer;

    /** Copied, but taken back by the broker before they could be removed. By fingerprint, with how many there are. */
    private final Map<Long, Integer> owed = new HashMap<>();

    Mover(Run run, Request request, Target target, Ledger ledger, Tools tools) {
        this.run = run;
        this.request = request;
        this.target = target;
        this.ledger = ledger;
        this.tools = tools;
        this.reissuer = target.reissuer();
    }

    /** @param unsent told of each message that stays without having been copied */
    void move(Reading.Batch batch, List<Held> messages, boolean canaries, Consumer<Stored> unsent) {
        long startedAt = System.currentTimeMillis();
        boolean held = batch.isHeld();
        Shipment shipment = new Shipment(target.broker());
        List<BooleanSupplier> stored = messages.stream()
                .<BooleanSupplier>map(one -> held ? send(shipment, one.message(), canaries) : () -> false)
                .toList();
        String trouble = shipment.await(() -> run.isCancelled() || !batch.isHeld());
        shipment.awaitDurable();
        List<Held> moved = new ArrayList<>();
        for (int i = 0; i < messages.size(); i++) {
            if (stored.get(i).getAsBoolean()) {
                moved.add(messages.get(i));
                record(messages.get(i).message(), startedAt);
            } else {
                unsent.accept(messages.get(i).message());
            }
        }
        run.done.addAndGet(moved.size());
        remove(batch, moved);
        if (trouble != null) {
            run.stopIfCancelled();
            throw new Run.Ended(DeadLetterJob.State.FAILED, trouble + ". What was not confirmed stays where it was");
        }
    }

    /** Removes those of the batch that were copied before, and returns the rest. */
    List<Held> settleDebts(Reading.Batch batch) {
        if (owed.isEmpty()) {
            return batch.messages();
        }
        List<Held> copied = new ArrayList<>();
        List<Held> rest = new ArrayList<>();
        for (Held held : batch.messages()) {
            long fingerprint = held.message().fingerprint();
            (owed.containsKey(fingerprint) ? copied : rest).add(held);
            owed.computeIfPresent(fingerprint, (key, count) -> count == 1 ? null : count - 1);
        }
        remove(batch, copied);
        return rest;
    }

    boolean hasDebts() {
        return !owed.isEmpty();
    }

    private void remove(Reading.Batch batch, List<Held> messages) {
        boolean held = batch.isHeld();
        try {
            batch.remove(messages);
        } catch (Reading.Lost e) {
            // If the ack may have got through, a message that looks the same later could be another one.
            messages.stream()
                    .map(Held::message)
                    .filter(message -> !held || message.isUnique())
                    .forEach(message -> owed.merge(message.fingerprint(), 1, Integer::sum));
            throw e;
        }
        if (!held) {
            throw new Reading.Lost(target.queue(), "it took the messages back");
        }
    }

    private BooleanSupplier send(Shipment shipment, Stored message, boolean canary) {
        Destination home = Destination.queue(target.queue());
        return switch (request.action()) {
            case REPLAY -> shipment.add(home, reissuer.replay(message, body(message), canary ? run.id() : null));
            case RUN_NOW -> shipment.add(home, reissuer.dueNow(message, System.currentTimeMillis()));
            case PARK -> {
                Route route = requireNonNull(target.route());
                Raw letter = reissuer.parked(message, tools.instance(), Instant.now());
                BooleanSupplier kept = shipment.add(route.deadLetters(), letter);
                BooleanSupplier alerted = shipment.add(route.alerts(), letter);
                yield () -> kept.getAsBoolean() && alerted.getAsBoolean();
            }
            default -> () -> true;
        };
    }

    private byte[] body(Stored message) {
        String edited = request.body();
        if (edited == null) {
            return message.raw().body();
        }
        Views views = tools.views();
        Assert.isTrue(
                views.detail(message, 1, false).editable(), "Only a body that is shown whole, as text, can be edited");
        String body = views.secrets().unmask(edited, new String(message.raw().body(), UTF_8));
        ledger.keepOriginal(run.id(), reissuer.whole(message));
        return body.getBytes(UTF_8);
    }

    private void record(Stored message, long startedAt) {
        OperatorEvents journal = tools.journal().get();
        String id = message.id();
        if (journal == null || id == null) {
            return;
        }
        if (request.action() == Action.REPLAY) {
            journal.replayed(target.queue(), id, startedAt, run.by());
        } else if (request.action() == Action.DISCARD) {
            journal.discarded(target.queue(), id, run.by());
        } else if (request.action() == Action.PARK) {
            journal.parked(target.queue(), id, run.by());
        }
    }
}
