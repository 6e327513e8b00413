package dev.secondwind.consume;

import dev.secondwind.BatchFailure;
import dev.secondwind.policy.Causes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How a call ended for each of its messages. What is in neither collection succeeded.
 *
 * @param unreached those that the listener did not get to, or whose work was rolled back
 */
record Outcome(Map<Delivery, Throwable> failed, List<Part> unreached) {

    /**
     * @param parts in the order of the listener's list
     * @param undone whether the failure takes back the work on the other messages
     */
    static Outcome of(List<Part> parts, Throwable failure, boolean undone) {
        Map<Delivery, Throwable> failed = new LinkedHashMap<>();
        BatchFailure named = Causes.find(failure, BatchFailure.class);
        // With an index outside the batch, nothing can be taken as done.
        if (named == null || named.failures().firstKey() < 0 || named.failures().lastKey() >= parts.size()) {
            parts.forEach(part -> failed.put(part.delivery(), failure));
            return new Outcome(failed, List.of());
        }
        named.failures()
                .forEach((index, cause) -> failed.putIfAbsent(parts.get(index).delivery(), cause));
        int from = undone ? 0 : named.stopped() ? named.failures().firstKey() : parts.size();
        return new Outcome(
                failed,
                parts.subList(from, parts.size()).stream()
                        .filter(part -> !failed.containsKey(part.delivery()))
                        .toList());
    }
}
