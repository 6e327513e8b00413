package dev.secondwind.journal.query;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.query.JournalReader.Depth;
import dev.secondwind.journal.query.Timeline.Step;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where one message stands with each group: by its last event there, or else by the state of the group's queue. */
final class GroupStatuses {

    /** The broker's default {@code consumer_timeout}. No consumer holds a message for longer. */
    private static final long LONGEST_HOLD_MILLIS = Duration.ofMinutes(30).toMillis();

    /** A binding exists a moment before the journal hears of it, and clocks differ. */
    private static final long BINDING_SLACK_MILLIS = 2_000;

    private final List<Step> steps;
    private final List<Origin> origins;
    private final Function<String, @Nullable Depth> depths;
    private final Predicate<String> paused;
    private final long now;

    GroupStatuses(List<Step> steps, Function<String, @Nullable Depth> depths, Predicate<String> paused, long now) {
        this.paused = paused;
        this.steps = steps;
        this.origins = steps.stream()
                .map(step -> step.event().origin())
                .filter(Objects::nonNull)
                .toList();
        this.depths = depths;
        this.now = now;
    }

    List<GroupStatus> of(SortedMap<String, KnownQueue> queues) {
        Map<String, Step> last = new HashMap<>();
        for (Step step : steps) {
            if (step.event().queue() != null) {
                last.put(step.event().queue(), step);
            }
        }
        last.keySet().forEach(queue -> queues.computeIfAbsent(queue, KnownQueue::new));
        origins.stream()
                .filter(origin ->
                        origin.topic().isEmpty() && !origin.routingKey().startsWith("amq."))
                .forEach(origin -> queues.computeIfAbsent(origin.routingKey(), KnownQueue::new));

        Map<List<String>, List<GroupStatus>> groups = new LinkedHashMap<>();
        for (KnownQueue queue : queues.values()) {
            Step step = last.get(queue.name);
            GroupStatus status = step != null ? after(step, queue) : unseen(queue);
            if (status != null) {
                groups.computeIfAbsent(
                                List.of(queue.topic, queue.partition < 0 ? queue.name : queue.group),
                                unused -> new ArrayList<>())
                        .add(status);
            }
        }
        return groups.values().stream().flatMap(GroupStatuses::reached).toList();
    }

    /** A partitioned group stands where the message's own partition does. */
    private static Stream<GroupStatus> reached(List<GroupStatus> partitions) {
        List<GroupStatus> reached = partitions.stream()
                .filter(status -> status.status() != Status.CONSUMED_BUT_FILTERED)
                .toList();
        return reached.isEmpty() ? partitions.stream().limit(1) : reached.stream();
    }

    private GroupStatus after(Step step, KnownQueue queue) {
        JournalEvent event = step.event();
        int attempt = latestAttempt(queue);
        String where = step.source().label();
        return switch (event.type()) {
            case CONSUMED ->
                status(queue, Status.CONSUMED, attempt, "Attempt %d succeeded in %s.".formatted(attempt, where));
            case DEAD_LETTERED ->
                status(
                        queue,
                        Status.DEAD_LETTERED,
                        attempt,
                        "It was parked in the dead-letter queue (%s).".formatted(event.detail()));
            case DISCARDED ->
                status(
                        queue,
                        Status.DISCARDED,
                        attempt,
                        "It was discarded %s.".formatted(requireNonNullElse(event.detail(), "by its listener")));
            case FAILED, RETRY_SCHEDULED ->
                event.type() == EventType.FAILED && step.due() == 0
                        ? status(
                                queue,
                                Status.UNKNOWN,
                                attempt,
                                "Attempt %d failed in %s, and the broker has not confirmed what became of it."
                                        .formatted(attempt, where))
                        : new GroupStatus(
                                queue.group,
                                queue.name,
                                Status.RETRYING,
                                attempt + 1,
                                step.due() == 0 ? null : Instant.ofEpochMilli(step.due()),
                                "Attempt %d failed in %s, and another is scheduled.".formatted(attempt, where));
            case RUN_NOW -> {
                GroupStatus waiting = waiting(queue, event.at());
                yield status(
                        queue,
                        waiting.status(),
                        attempt,
                        "Its retry was sent to its queue early, %s. %s"
                                .formatted(event.detail(), waiting.explanation()));
            }
            case BLOCKED ->
                status(
                        queue,
                        Status.BLOCKED,
                        attempt,
                        "It waits behind an earlier message with the same key, and has spent no attempt on that.");
            case REPLAYED, SENT, SEND_FAILED -> waiting(queue, event.at());
        };
    }

    /** An operator's event is about no attempt. */
    private int latestAttempt(KnownQueue queue) {
        return steps.stream()
                .map(Step::event)
                .filter(event -> event.attempt() > 0 && queue.name.equals(event.queue()))
                .mapToInt(JournalEvent::attempt)
                .reduce(0, (earlier, later) -> later);
    }

    /** Null if the queue has nothing to do with the message. */
    private @Nullable GroupStatus unseen(KnownQueue queue) {
        boolean onTopic = false;
        boolean undecided = false;
        long boundLater = Long.MAX_VALUE;
        for (Origin origin : origins) {
            if (origin.topic().isEmpty() && origin.routingKey().equals(queue.name)) {
                return routed(queue, origin);
            }
            for (Map.Entry<DeclaredBinding, Long> binding : queue.bindings.entrySet()) {
                DeclaredBinding bound = binding.getKey();
                if (bound.exchange().equals(origin.topic())) {
                    Boolean matches = bound.matches(origin.routingKey());
                    if (matches != null && matches) {
                        if (binding.getValue() - BINDING_SLACK_MILLIS <= origin.at()) {
                            return routed(queue, origin);
                        }
                        boundLater = Math.min(boundLater, binding.getValue());
                    }
                    onTopic = true;
                    undecided |= matches == null;
                }
            }
        }
        if (!onTopic || (!queue.declaredNow && depths.apply(queue.name) == null)) {
            return null;
        }
        if (boundLater != Long.MAX_VALUE && !undecided) {
            return boundLater(queue, boundLater);
        }
        return undecided
                ? status(
                        queue,
                        Status.UNKNOWN,
                        0,
                        "The routing key does not tell whether its exchange routes the message here.")
                : status(queue, Status.CONSUMED_BUT_FILTERED, 0, "None of its bindings matches the routing key.");
    }

    /** The broker does not tell a binding's age, and an application without the journal may have made it earlier. */
    private GroupStatus boundLater(KnownQueue queue, long since) {
        Depth depth = depths.apply(queue.name);
        String declared =
                "The group first declared its binding at %s, after the message was sent. Unless the binding existed before, the group did not get it."
                        .formatted(Instant.ofEpochMilli(since).truncatedTo(ChronoUnit.SECONDS));
        return depth == null || depth.messages() == 0
                ? status(queue, Status.BOUND_LATER, 0, declared)
                : status(
                        queue,
                        Status.UNKNOWN,
                        0,
                        declared
                                + " If it did, the message may be among the %d in its queue."
                                        .formatted(depth.messages()));
    }

    private GroupStatus routed(KnownQueue queue, Origin origin) {
        if (steps.stream().allMatch(step -> step.event().type() == EventType.SEND_FAILED)) {
            return status(queue, Status.UNKNOWN, 0, "The send failed, and nothing shows that the message arrived.");
        }
        if (origins.stream().anyMatch(Origin::idGiven)) {
            return status(
                    queue,
                    Status.UNKNOWN,
                    0,
                    "The producer set no id, so this group knows the message by another. Search by business key.");
        }
        return waiting(queue, origin.at());
    }

    private GroupStatus waiting(KnownQueue queue, long since) {
        Depth depth = depths.apply(queue.name);
        if (depth == null) {
            return status(queue, Status.UNKNOWN, 0, "Its queue does not exist.");
        }
        if (queue.isPolled()) {
            return status(
                    queue,
                    Status.PULL,
                    0,
                    "The group polls its queue, where %d messages wait.".formatted(depth.messages()));
        }
        if (queue.lastDrop >= since) {
            return status(
                    queue,
                    Status.UNKNOWN,
                    0,
                    "The group has dropped journal events since, so it may have had the message.");
        }
        if (paused.test(queue.name)) {
            return status(
                    queue,
                    Status.NOT_ONLINE,
                    0,
                    "An operator has paused its queue, which holds %d messages.".formatted(depth.messages()));
        }
        if (depth.consumers() == 0) {
            return status(
                    queue,
                    Status.NOT_ONLINE,
                    0,
                    "Its queue has no consumer%s, and holds %d messages."
                            .formatted(queue.everRead ? "" : " and the journal has never seen one", depth.messages()));
        }
        if (queue.readers.isEmpty()) {
            return status(queue, Status.UNKNOWN, 0, "Its queue is read by a consumer that keeps no journal.");
        }
        if (depth.messages() == 0 && now - since > LONGEST_HOLD_MILLIS) {
            return status(
                    queue,
                    Status.UNKNOWN,
                    0,
                    "Its queue is empty, and no attempt is on record. The message may have expired, been purged, or come before the binding.");
        }
        return status(
                queue,
                Status.NOT_CONSUME_YET,
                0,
                "The group is online, and has not got to it or is handling it now. %d messages wait in its queue."
                        .formatted(depth.messages()));
    }

    private static GroupStatus status(KnownQueue queue, Status status, int attempt, String explanation) {
        return new GroupStatus(queue.group, queue.name, status, attempt, null, explanation);
    }
}
