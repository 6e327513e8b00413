package dev.secondwind.operations.job;

import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.search.MessageMasker;
import dev.secondwind.operations.snapshot.Snapshots;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the jobs on one broker share.
 *
 * @param canaries by the id of the job that waits for them
 * @param dropHistories by queue
 */
record JobServices(
        JobAuditLog auditLog,
        Snapshots snapshots,
        ApplicationInstance instance,
        Duration canaryWait,
        Supplier<@Nullable OperatorEvents> journal,
        Map<String, CanaryCheck> canaries,
        Map<String, BacklogThrottle.DropHistory> dropHistories) {

    MessageMasker masker() {
        return snapshots.masker();
    }
}
