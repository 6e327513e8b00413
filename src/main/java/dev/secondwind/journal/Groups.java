package dev.secondwind.journal;

import dev.secondwind.GroupReport;
import dev.secondwind.GroupReport.Member;
import dev.secondwind.GroupReport.QueueState;
import dev.secondwind.journal.Declared.Bound;
import dev.secondwind.journal.Inquiry.Depth;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.springframework.amqp.AmqpException;

/** The state of every group, and what looks wrong with it. */
final class Groups {

    private Groups() {}

    static List<GroupReport> report(Inquiry inquiry) {
        Survey survey = inquiry.survey(point -> false);
        Map<List<String>, List<QueueState>> groups = new LinkedHashMap<>();
        for (KnownQueue queue : KnownQueue.all(survey).values()) {
            if (queue.declaredNow || inquiry.depth(queue.name) != null) {
                groups.computeIfAbsent(List.of(queue.group, queue.topic), unused -> new ArrayList<>())
                        .add(state(queue, inquiry));
            }
        }
        List<String> warnings =
                inquiry.warnings(survey, survey.now() - Duration.ofMinutes(10).toMillis());
        if (groups.isEmpty() && survey.start() == null) {
            // An empty list has no place for a warning, and would read as "all is well".
            throw new AmqpException(String.join(" ", warnings));
        }
        return groups.entrySet().stream()
                .map(group -> {
                    List<QueueState> queues = group.getValue().stream()
                            .sorted(Comparator.comparing(
                                    QueueState::partition, Comparator.nullsFirst(Comparator.naturalOrder())))
                            .toList();
                    return new GroupReport(
                            group.getKey().get(0), group.getKey().get(1), queues, diagnose(queues), warnings);
                })
                .toList();
    }

    private static QueueState state(KnownQueue queue, Inquiry inquiry) {
        Depth depth = inquiry.depth(queue.name);
        int consumers = depth == null ? 0 : depth.consumers();
        return new QueueState(
                queue.name,
                queue.partition < 0 ? null : queue.partition,
                depth != null,
                messages(inquiry, queue.name),
                queue.delayQueues.stream()
                        .mapToLong(name -> messages(inquiry, name))
                        .sum(),
                messages(inquiry, queue.deadLetterQueue),
                consumers,
                queue.readers.stream()
                        // The broker notices a death or a pause long before a heartbeat is missed.
                        .filter(reader -> consumers > 0 || reader.polls())
                        .map(Groups::member)
                        .toList());
    }

    private static long messages(Inquiry inquiry, String queue) {
        Depth depth = inquiry.depth(queue);
        return depth == null ? 0 : depth.messages();
    }

    private static Member member(KnownQueue.Reader reader) {
        Source source = reader.writer().source;
        return new Member(
                source.application(),
                source.host(),
                source.instance(),
                Instant.ofEpochMilli(reader.writer().lastSeen),
                reader.declared().bindings().stream().map(Bound::label).toList(),
                reader.declared().policy(),
                reader.polls());
    }

    private static List<String> diagnose(List<QueueState> queues) {
        List<String> found = new ArrayList<>();
        for (QueueState queue : queues) {
            boolean unread = queue.consumers() == 0 && queue.instances().isEmpty();
            if (!queue.exists()) {
                found.add(
                        queue.partition() == null
                                ? "The queue '%s' does not exist, so its group misses what is sent."
                                        .formatted(queue.queue())
                                : "Nobody reads partition %d, and its queue '%s' does not exist, so what is sent to it is lost."
                                        .formatted(queue.partition(), queue.queue()));
            } else if (unread && queue.partition() != null) {
                found.add("Nobody reads partition %d ('%s'), where %d messages wait. Start an instance with that index."
                        .formatted(queue.partition(), queue.queue(), queue.backlog()));
            } else if (unread && queue.backlog() > 0) {
                found.add(
                        "'%s' has a backlog of %d and no consumer. The group is down, paused, or listens to another name."
                                .formatted(queue.queue(), queue.backlog()));
            }
            disagreement(queue, member -> String.join(", ", member.bindings()))
                    .ifPresent(sides -> found.add(
                            "The instances on '%s' disagree on its bindings: %s. The queue has all of them, so any instance can get what only another asked for."
                                    .formatted(queue.queue(), sides)));
            disagreement(queue, Member::policy)
                    .ifPresent(sides -> found.add(
                            "The instances on '%s' disagree on the retry policy: %s. Whichever one a message fails in decides."
                                    .formatted(queue.queue(), sides)));
        }
        return found;
    }

    /** An instance that says nothing, such as one that declares no binding, disagrees with nobody. */
    private static Optional<String> disagreement(QueueState queue, Function<Member, String> view) {
        Map<String, Set<String>> sides = new TreeMap<>();
        queue.instances()
                .forEach(member -> sides.computeIfAbsent(view.apply(member), unused -> new TreeSet<>())
                        .add(member.application() + " on " + member.host()));
        sides.remove("");
        return sides.size() < 2
                ? Optional.empty()
                : Optional.of(sides.entrySet().stream()
                        .map(side -> "%s has [%s]".formatted(String.join(" and ", side.getValue()), side.getKey()))
                        .collect(Collectors.joining("; ")));
    }
}
