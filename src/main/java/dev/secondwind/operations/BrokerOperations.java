package dev.secondwind.operations;

import dev.secondwind.control.ControlExchange;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.job.JobRunner;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.publish.DedicatedConnection;
import java.time.Duration;
import java.util.Collection;

/** What the operations keep for one broker, from their first use of it. */
record BrokerOperations(BrokerQueues queues, JobAuditLog auditLog, JobRunner jobs, ControlExchange exchange) {

    private static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    /** Jobs get a moment to remove what they have sent, and to go on record as stopped. */
    static void stop(Collection<BrokerOperations> all) {
        long deadline = System.nanoTime() + STOP_LIMIT.toNanos();
        all.forEach(one -> one.auditLog.cancelAll("The application stopped"));
        all.forEach(one -> one.auditLog.stop(Duration.ofNanos(deadline - System.nanoTime())));
        for (BrokerOperations one : all) {
            DedicatedConnection.await(one.queues.connection().stop());
            one.queues.browsers().stop();
        }
    }
}
