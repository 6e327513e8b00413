package dev.secondwind.journal;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.journal.Declared.Bound;
import dev.secondwind.journal.Event.Origin;
import dev.secondwind.journal.Inquiry.Depth;
import dev.secondwind.journal.Timeline.Step;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where one message stands with each group: by its last event there, or else by the state of the group's queue. */
final class Statuses {

    /** The broker's default {@code consumer_timeout}. No consumer holds a message for longer. */
    private static final long LONGEST_HOLD_MILLIS = Duration.ofMinutes(30).toMillis();

    private final List<Step> steps;
    private final List<Origin> origins;
    private final Function<String, @Nullable Depth> depths;
    private final long now;

    Statuses(List<Step> steps, Function<String, @Nullable Depth> depths, long now) {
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
        return groups.values().stream().flatMap(Statuses::reached).toList();
    }

    /** A partitioned group stands where the message's own partition does. */
    private static Stream<GroupStatus> reached(List<GroupStatus> partitions) {
        List<GroupStatus> reached = partitions.stream()
                .filter(status -> status.status() != Status.CONSUMED_BUT_FILTERED)
                .toList();
        return reached.isEmpty() ? partitions.stream().limit(1) : reached.stream();
    }

    private GroupStatus after(Step step, KnownQueue queue) {
        Event event = step.event();
        int attempt = event.attempt();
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
            case REPLAYED, SENT, SEND_FAILED -> waiting(queue, event.at());
        };
    }

    /** Null if the queue has nothing to do with the message. */
    private @Nullable GroupStatus unseen(KnownQueue queue) {
        boolean onTopic = false;
        boolean undecided = false;
        for (Origin origin : origins) {
            if (origin.topic().isEmpty() && origin.routingKey().equals(queue.name)) {
                return routed(queue, origin);
            }
            for (Bound bound : queue.bindings) {
                if (bound.exchange().equals(origin.topic())) {
                    Boolean matches = bound.matches(origin.routingKey());
                    if (matches != null && matches) {
                        return routed(queue, origin);
                    }
                    onTopic = true;
                    undecided |= matches == null;
                }
            }
        }
        if (!onTopic || (!queue.declaredNow && depths.apply(queue.name) == null)) {
            return null;
        }
        return undecided
                ? status(
                        queue,
                        Status.UNKNOWN,
                        0,
                        "The routing key does not tell whether its exchange routes the message here.")
                : status(queue, Status.CONSUMED_BUT_FILTERED, 0, "None of its bindings matches the routing key.");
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
                "The group is online and has not finished an attempt. %d messages wait in its queue."
                        .formatted(depth.messages()));
    }

    private static GroupStatus status(KnownQueue queue, Status status, int attempt, String explanation) {
        return new GroupStatus(queue.group, queue.name, status, attempt, null, explanation);
    }
}
