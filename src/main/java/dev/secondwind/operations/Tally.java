package dev.secondwind.operations;

import dev.secondwind.DeadLetterPage.Group;
import dev.secondwind.DeadLetterPage.Step;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Counts matches by failure group and by time, in memory that does not grow with their number. */
final class Tally {

    private static final int MOST_GROUPS = 1_000;
    private static final int MOST_STEPS = 60;

    /** In seconds. Each is a multiple of the one before, so that counts can be merged. */
    private static final long[] WIDTHS = {1, 5, 10, 30, 60, 300, 900, 1_800, 3_600, 10_800, 21_600, 86_400};

    private final Views views;
    private final Map<Long, Count> groups = new HashMap<>();
    private NavigableMap<Long, Long> steps = new TreeMap<>();
    private long width = 1;
    private long total;

    private static final class Count {
        final Group first;
        long count;

        @Nullable
        Instant earliest;

        @Nullable
        Instant latest;

        Count(Group first) {
            this.first = first;
        }
    }

    Tally(Views views) {
        this.views = views;
    }

    void add(Stored message, @Nullable Instant at) {
        total++;
        long id = message.group();
        Count group = groups.get(id);
        if (group == null && groups.size() < MOST_GROUPS) {
            group = new Count(new Group(
                    Views.hex(id),
                    message.exception(),
                    message.frame(),
                    Text.line(message.reason(), 100),
                    views.exceptionMessage(message),
                    0,
                    null,
                    null));
            groups.put(id, group);
        }
        if (group != null) {
            group.count++;
            if (at != null) {
                group.earliest = group.earliest == null || at.isBefore(group.earliest) ? at : group.earliest;
                group.latest = group.latest == null || at.isAfter(group.latest) ? at : group.latest;
            }
        }
        if (at != null) {
            steps.merge(Math.floorDiv(at.getEpochSecond(), width), 1L, Long::sum);
            while (steps.lastKey() - steps.firstKey() >= MOST_STEPS) {
                widen();
            }
        }
    }

    long total() {
        return total;
    }

    List<Group> groups() {
        return groups.values().stream()
                .map(one -> new Group(
                        one.first.id(),
                        one.first.exception(),
                        one.first.frame(),
                        one.first.reason(),
                        one.first.example(),
                        one.count,
                        one.earliest,
                        one.latest))
                .sorted(Comparator.comparingLong(Group::count).reversed().thenComparing(Group::id))
                .toList();
    }

    List<Step> timeline() {
        return steps.isEmpty()
                ? List.of()
                : LongStream.rangeClosed(steps.firstKey(), steps.lastKey())
                        .mapToObj(step -> new Step(
                                Instant.ofEpochSecond(step * width),
                                Instant.ofEpochSecond((step + 1) * width),
                                steps.getOrDefault(step, 0L)))
                        .toList();
    }

    private void widen() {
        long wider =
                LongStream.of(WIDTHS).filter(one -> one > width).findFirst().orElse(2 * width);
        NavigableMap<Long, Long> merged = new TreeMap<>();
        steps.forEach((step, count) -> merged.merge(Math.floorDiv(step, wider / width), count, Long::sum));
        steps = merged;
        width = wider;
    }
}
