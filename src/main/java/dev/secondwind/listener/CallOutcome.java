package dev.secondwind.listener;

import dev.secondwind.BatchFailure;
import dev.secondwind.ack.Delivery;
import dev.secondwind.policy.Causes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How a call ended for each of its messages. What is in neither collection succeeded.
 *
 * @param unreached those that the listener did not get to, or whose work was rolled back
 */
record CallOutcome(Map<Delivery, Throwable> failed, List<DeliveredMessage> unreached) {

    /**
     * @param messages in the order of the listener's list
     * @param undone whether the failure takes back the work on the other messages
     */
    static CallOutcome of(List<DeliveredMessage> messages, Throwable failure, boolean undone) {
        Map<Delivery, Throwable> failed = new LinkedHashMap<>();
        BatchFailure named = Causes.find(failure, BatchFailure.class);
        // With an index outside the batch, nothing can be taken as done.
        if (named == null || named.failures().firstKey() < 0 || named.failures().lastKey() >= messages.size()) {
            messages.forEach(each -> failed.put(each.delivery(), failure));
            return new CallOutcome(failed, List.of());
        }
        named.failures()
                .forEach(
                        (index, cause) -> failed.putIfAbsent(messages.get(index).delivery(), cause));
        int from = undone ? 0 : named.stopped() ? named.failures().firstKey() : messages.size();
        return new CallOutcome(
                failed,
                messages.subList(from, messages.size()).stream()
                        .filter(each -> !failed.containsKey(each.delivery()))
                        .toList());
    }
}
