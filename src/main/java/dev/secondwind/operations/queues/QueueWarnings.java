package dev.secondwind.operations.queues;

import dev.secondwind.DeadLetterOperations.QueueSummary.Warning;
import dev.secondwind.alert.EvictionTotal;
import dev.secondwind.alert.Evictions;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.topology.PolicyExemption;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** What operators should know about a queue, besides its counts. */
public record QueueWarnings(TargetQueues targets, Evictions evictions, FormerRoutes formerRoutes) {

    /** @param unpaused the consumers that the queue has although it is paused */
    List<Warning> of(TargetQueue target, AdminChannels admin, int unpaused) {
        String queue = target.deadLetterQueue();
        List<Warning> warnings = new ArrayList<>();
        for (EvictionTotal total : evictions.totals(target.broker(), queue)) {
            warnings.add(new Warning(
                    String.format(
                            Locale.ROOT,
                            "The broker has deleted %,d dead letter%s from '%s' because of a %s, the last at %s.",
                            total.count(),
                            total.count() == 1 ? "" : "s",
                            queue,
                            total.reason().equals("expired") ? "message TTL" : "length limit",
                            total.last().truncatedTo(ChronoUnit.SECONDS)),
                    total.count(),
                    PolicyExemption.command(target.broker().factory().getVirtualHost(), queue)));
        }
        evictions.warning(target.broker(), queue).ifPresent(text -> warnings.add(new Warning(text, 0, null)));
        formerRoutes
                .warnings(target.broker(), target.queue(), admin)
                .forEach(text -> warnings.add(new Warning(text, 0, null)));
        if (unpaused > 0 && target.route() == null) {
            warnings.add(new Warning(
                    "A pause is set, but the queue is still consumed. Only consumers that use Second Wind obey a pause.",
                    0,
                    null));
        }
        if (targets.isPausedByBreaker(target)) {
            warnings.add(new Warning(
                    "Nearly everything fails, so the breaker has paused this instance's consumer. It resumes at the first success.",
                    0,
                    null));
        }
        return warnings;
    }
}
