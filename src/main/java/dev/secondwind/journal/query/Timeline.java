package dev.secondwind.journal.query;

import dev.secondwind.MessageTrace;
import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.WriterIdentity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** One message's events, in the order in which they took effect. */
final class Timeline {

    /** Far more than any schedule makes, unless a producer gives all its messages one id. */
    static final int MAX_EVENTS = 5_000;

    /** @param effectiveAt when it was decided, as a copy's confirm can come after the next attempt has ended */
    record Step(WriterIdentity source, JournalEvent event, long effectiveAt, long due) {

        MessageTrace.Event view() {
            return new MessageTrace.Event(
                    event.type(),
                    Instant.ofEpochMilli(event.at()),
                    source.application(),
                    source.host(),
                    event.queue(),
                    event.attempt(),
                    event.micros() < 0 ? null : event.micros() / 1_000.0,
                    due == 0 ? null : Instant.ofEpochMilli(due),
                    event.detail());
        }
    }

    private static final Comparator<Step> ORDER = Comparator.comparingLong(Step::effectiveAt)
            .thenComparingInt(step -> step.event.attempt())
            .thenComparing(step -> step.event.type())
            .thenComparingLong(step -> step.event.at())
            .thenComparing(step -> String.valueOf(step.event.queue()))
            .thenComparing(step -> step.source.instance())
            .thenComparingLong(step -> step.event.micros())
            .thenComparing(step -> String.valueOf(step.event.detail()))
            .thenComparing(step -> String.valueOf(step.event.origin()));

    /** A set, as a batch whose confirm was lost is written again. */
    private final NavigableSet<Step> received = new TreeSet<>(ORDER);

    private boolean cut;

    void add(WriterIdentity source, JournalEvent event) {
        received.add(new Step(source, event, event.at(), event.due()));
        if (received.size() > MAX_EVENTS) {
            received.pollFirst();
            cut = true;
        }
    }

    boolean isCut() {
        return cut;
    }

    List<Step> steps() {
        Map<List<Object>, Step> failures = new HashMap<>();
        List<Step> steps = new ArrayList<>();
        for (Step step : received) {
            JournalEvent event = step.event;
            List<Object> attempt = List.of(step.source, String.valueOf(event.queue()), event.attempt());
            Step cause = isOutcome(event) ? failures.remove(attempt) : null;
            if (event.type() == EventType.FAILED) {
                failures.put(attempt, step);
            }
            steps.add(
                    cause == null
                            ? step
                            : new Step(
                                    step.source,
                                    event,
                                    cause.effectiveAt,
                                    event.type() == EventType.RETRY_SCHEDULED ? cause.due : 0));
        }
        steps.sort(ORDER);
        // A consumer notices every replay, also one that an operator has recorded.
        Map<String, EventType> previous = new HashMap<>();
        List<Step> kept = new ArrayList<>();
        for (Step step : steps) {
            // A replay can wait behind its key before the consumer notices it.
            EventType before = step.event.type() == EventType.BLOCKED
                    ? null
                    : previous.put(String.valueOf(step.event.queue()), step.event.type());
            if (before != EventType.REPLAYED || !JournalEvent.MOVED_BACK.equals(step.event.detail())) {
                kept.add(step);
            }
        }
        return kept;
    }

    private static boolean isOutcome(JournalEvent event) {
        return event.type() == EventType.RETRY_SCHEDULED
                || event.type() == EventType.DEAD_LETTERED
                || event.type() == EventType.DISCARDED;
    }
}
