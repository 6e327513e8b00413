package dev.secondwind.config;

import java.util.List;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Everything under {@code secondwind.dead-letters}.
 *
 * @param queues Queues that this application does not consume and may operate on, each as QUEUE or
 *     QUEUE=DEAD_LETTER_QUEUE.
 * @param unlimited Queues that you know to have no delivery limit, TTL or length limit. They are read and filled at
 *     full speed.
 * @param secrets More words that mark a header or a field as secret, where its name contains one.
 * @param hosts The host names under which the endpoints answer. Empty means any.
 * @param canaryWait How long a canary replay waits to learn how its first messages fared.
 * @param snapshotDisk The most disk space that the snapshots of searched queues take together, in java.io.tmpdir.
 * @param pausable Whether this application obeys a pause. It takes one exclusive queue for each instance.
 */
public record DeadLettersProperties(
        @DefaultValue List<String> queues,
        @DefaultValue List<String> unlimited,
        @DefaultValue List<String> secrets,
        @DefaultValue List<String> hosts,
        @DefaultValue("30s") String canaryWait,
        @DefaultValue("4GB") String snapshotDisk,
        @DefaultValue("true") boolean pausable) {}
