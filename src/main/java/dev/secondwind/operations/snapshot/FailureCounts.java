package dev.secondwind.operations.snapshot;

import dev.secondwind.DeadLetterPage.Group;
import dev.secondwind.DeadLetterPage.Step;
import dev.secondwind.operations.search.MaskedMessage;
import java.time.Instant;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.IntStream;

/** Counts the matches of a search by failure group and by time. */
record FailureCounts(List<Group> groups, List<Step> timeline) {

    private static final int MAX_GROUPS = 1_000;
    private static final int MAX_STEPS = 60;
    private static final long NANOS = 1_000_000_000;

    /** In seconds. After the last, they double. */
    private static final long[] WIDTHS = {1, 5, 10, 30, 60, 300, 900, 1_800, 3_600, 10_800, 21_600, 86_400};

    private static final class Count {
        final LongSummaryStatistics times = new LongSummaryStatistics();
        long messages;
    }

    static FailureCounts of(SnapshotIndex index, BitSet rows) {
        Map<Long, Count> counts = new HashMap<>();
        BitSet examples = new BitSet();
        LongSummaryStatistics span = new LongSummaryStatistics();
        for (int position = 0; position < index.size(); position++) {
            int row = index.row(position);
            if (!rows.get(row)) {
                continue;
            }
            Count count = counts.get(index.group(row));
            if (count == null) {
                count = new Count();
                if (counts.size() < MAX_GROUPS) {
                    counts.put(index.group(row), count);
                    examples.set(row);
                }
            }
            count.messages++;
            if (index.time(row) != MaskedMessage.NO_TIME) {
                count.times.accept(index.time(row));
                span.accept(index.time(row) / NANOS);
            }
        }
        Map<Long, Group> groups = new HashMap<>();
        index.each(
                examples,
                false,
                (first, row) ->
                        groups.put(first.group(), group(first, counts.getOrDefault(first.group(), new Count()))));
        return new FailureCounts(
                groups.values().stream()
                        .sorted(Comparator.comparingLong(Group::count)
                                .reversed()
                                .thenComparing(Group::id))
                        .toList(),
                span.getCount() == 0 ? List.of() : timeline(index, rows, span.getMin(), span.getMax()));
    }

    private static Group group(MaskedMessage first, Count count) {
        boolean timed = count.times.getCount() > 0;
        return new Group(
                MaskedMessage.hex(first.group()),
                first.fact(MaskedMessage.EXCEPTION),
                first.fact(MaskedMessage.FRAME),
                first.fact(MaskedMessage.REASON),
                first.fact(MaskedMessage.EXCEPTION_MESSAGE),
                count.messages,
                timed ? MaskedMessage.instant(count.times.getMin()) : null,
                timed ? MaskedMessage.instant(count.times.getMax()) : null);
    }

    private static List<Step> timeline(SnapshotIndex index, BitSet rows, long firstSecond, long lastSecond) {
        long width = width(firstSecond, lastSecond);
        long first = firstSecond / width;
        long[] counts = new long[(int) (lastSecond / width - first) + 1];
        rows.stream()
                .filter(row -> index.time(row) != MaskedMessage.NO_TIME)
                .forEach(row -> counts[(int) (index.time(row) / NANOS / width - first)]++);
        return IntStream.range(0, counts.length)
                .mapToObj(step -> new Step(
                        Instant.ofEpochSecond((first + step) * width),
                        Instant.ofEpochSecond((first + step + 1) * width),
                        counts[step]))
                .toList();
    }

    private static long width(long firstSecond, long lastSecond) {
        long width = WIDTHS[0];
        for (int i = 1; lastSecond / width - firstSecond / width >= MAX_STEPS; i++) {
            width = i < WIDTHS.length ? WIDTHS[i] : 2 * width;
        }
        return width;
    }
}
