package dev.secondwind.journal.query;

import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.GroupReport;
import dev.secondwind.GroupReport.Member;
import dev.secondwind.GroupReport.QueueState;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.query.JournalReader.Depth;
import dev.secondwind.mask.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** The state of every group, and what looks wrong with it. */
final class GroupReports {

    private GroupReports() {}

    static List<GroupReport> report(JournalReader reader) {
        IndexScan index = reader.scanIndex(point -> false);
        Map<String, QueueSummary> own =
                reader.ownQueues().stream().collect(Collectors.toMap(QueueSummary::queue, summary -> summary));
        Map<List<String>, List<QueueState>> groups = new LinkedHashMap<>();
        for (KnownQueue queue : KnownQueue.all(index).values()) {
            if (queue.declaredNow || reader.depth(queue.name) != null) {
                groups.computeIfAbsent(List.of(queue.group, queue.topic), unused -> new ArrayList<>())
                        .add(state(queue, own.get(queue.name), reader));
            }
        }
        List<String> warnings =
                reader.warnings(index, index.now() - Duration.ofMinutes(10).toMillis());
        if (groups.isEmpty() && index.start() == null) {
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

    /** @param summary null for another application's queue */
    private static QueueState state(KnownQueue queue, @Nullable QueueSummary summary, JournalReader reader) {
        Depth depth = reader.depth(queue.name);
        int consumers = depth == null ? 0 : depth.consumers();
        boolean paused = reader.isPaused(queue.name);
        Map<String, Long> counted = summary == null ? Map.of() : counts(summary);
        ToLongFunction<String> stored = name -> counted.containsKey(name) ? counted.get(name) : ready(reader, name);
        return new QueueState(
                queue.name,
                queue.partition < 0 ? null : queue.partition,
                depth != null,
                depth == null ? 0 : depth.messages(),
                queue.delayQueues.stream().mapToLong(stored).sum(),
                stored.applyAsLong(summary == null ? queue.deadLetterQueue : summary.deadLetterQueue()),
                consumers,
                queue.readers.stream()
                        // The broker notices a death long before a heartbeat is missed.
                        .filter(member -> consumers > 0 || paused || member.polls())
                        .map(member -> member(member, reader.masker().secrets()))
                        .toList(),
                paused);
    }

    /** By queue, for those whose count is known. */
    private static Map<String, Long> counts(QueueSummary summary) {
        Map<String, Long> counts = new HashMap<>();
        Long deadLetters = summary.deadLetters();
        if (deadLetters != null) {
            counts.put(summary.deadLetterQueue(), deadLetters);
        }
        List<QueueSummary.Delay> delays = summary.delays();
        if (delays != null) {
            delays.forEach(delay -> counts.put(delay.queue(), delay.waiting()));
        }
        return counts;
    }

    /** For a delay or dead-letter queue, whose only consumers are searches and jobs. */
    private static long ready(JournalReader reader, String queue) {
        Depth depth = reader.depth(queue);
        if (depth != null && depth.consumers() > 0) {
            reader.warn("'%s' is being read, and its count leaves out what the reader holds.".formatted(queue));
        }
        return depth == null ? 0 : depth.messages();
    }

    private static Member member(KnownQueue.Reader member, Secrets secrets) {
        WriterIdentity source = member.instance().source;
        return new Member(
                source.application(),
                source.host(),
                source.instance(),
                Instant.ofEpochMilli(member.instance().lastSeen),
                member.declared().bindings().stream()
                        .map(bound ->
                                new DeclaredBinding(bound.exchange(), bound.type(), secrets.mask(bound.key())).label())
                        .toList(),
                member.declared().policy(),
                member.polls());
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
            } else if (queue.paused()) {
                found.add("'%s' is paused by an operator, and has a backlog of %d. Resume it to go on."
                        .formatted(queue.queue(), queue.backlog()));
            } else if (unread && queue.partition() != null) {
                found.add("Nobody reads partition %d ('%s'), where %d messages wait. Start an instance with that index."
                        .formatted(queue.partition(), queue.queue(), queue.backlog()));
            } else if (unread && queue.backlog() > 0) {
                found.add(
                        "'%s' has a backlog of %d and no consumer. The group is down, its breaker is open, or it listens to another name."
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
                        .add("%s on %s (%s)".formatted(member.application(), member.host(), member.instance())));
        sides.remove("");
        return sides.size() < 2
                ? Optional.empty()
                : Optional.of(sides.entrySet().stream()
                        .map(side -> "%s has [%s]".formatted(String.join(" and ", side.getValue()), side.getKey()))
                        .collect(Collectors.joining("; ")));
    }
}
