package dev.secondwind.journal.query;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A set of offsets, kept as ranges. */
final class OffsetRanges {

    /** Both ends are included. */
    record Range(long from, long to) {}

    private final NavigableMap<Long, Long> ranges = new TreeMap<>();

    /** Adds the offsets from one to the other, and returns those of them that are new. */
    List<Range> add(long from, long to) {
        List<Range> fresh = new ArrayList<>();
        long next = from;
        while (next <= to) {
            Map.Entry<Long, Long> before = ranges.floorEntry(next);
            if (before != null && before.getValue() >= next) {
                next = before.getValue() + 1;
            } else {
                Long after = ranges.higherKey(next);
                long last = after == null ? to : Math.min(to, after - 1);
                ranges.put(next, last);
                fresh.add(new Range(next, last));
            }
        }
        return fresh;
    }
}
