package dev.secondwind.ordering.sequence;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.TreeMap;

/** A set of batch numbers. A key's numbers are consecutive but for restarts, so its size hardly depends on theirs. */
final class NumberRanges {

    /** From the first of each range to its last. */
    private final TreeMap<Long, Long> ranges = new TreeMap<>();

    boolean isEmpty() {
        return ranges.isEmpty();
    }

    long first() {
        return ranges.firstKey();
    }

    boolean contains(long number) {
        Map.Entry<Long, Long> range = ranges.floorEntry(number);
        return range != null && range.getValue() >= number;
    }

    /** False if it was there already. */
    boolean add(long number) {
        if (contains(number)) {
            return false;
        }
        Map.Entry<Long, Long> before = ranges.floorEntry(number);
        Long after = ranges.remove(number + 1);
        ranges.put(
                before != null && before.getValue() == number - 1 ? before.getKey() : number,
                after != null ? after : number);
        return true;
    }

    void removeFirst() {
        Map.Entry<Long, Long> range = requireNonNull(ranges.pollFirstEntry());
        if (range.getValue() > range.getKey()) {
            ranges.put(range.getKey() + 1, range.getValue());
        }
    }

    /** Whether fewer than {@code count} of the set are below the number. */
    boolean isAmongFirst(long number, int count) {
        long below = 0;
        for (Map.Entry<Long, Long> range : ranges.headMap(number).entrySet()) {
            below += Math.min(range.getValue() + 1, number) - range.getKey();
            if (below >= count) {
                return false;
            }
        }
        return true;
    }
}
