package dev.secondwind;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A group on one topic, as it is now.
 *
 * @param topic empty where no application says what the queue is bound to
 * @param queues one, or one for each partition
 * @param diagnoses what looks wrong, in plain words
 * @param warnings why the answer may be incomplete
 */
public record GroupReport(
        String group, String topic, List<QueueState> queues, List<String> diagnoses, List<String> warnings) {

    /**
     * Counts are of ready messages, without those that a consumer holds. For a queue that {@link
     * DeadLetterOperations#queues} lists, they are the same as there, with those that a search or a job holds.
     *
     * @param partition null unless the group is partitioned
     * @param deadLetters in the whole dead-letter queue, which other queues may share
     * @param consumers as the broker counts them, so also those of applications that keep no journal
     * @param paused whether an operator has stopped its consumers
     */
    public record QueueState(
            String queue,
            @Nullable Integer partition,
            boolean exists,
            long backlog,
            long waitingRetries,
            long deadLetters,
            int consumers,
            List<Member> instances,
            boolean paused) {

        public QueueState(
                String queue,
                @Nullable Integer partition,
                boolean exists,
                long backlog,
                long waitingRetries,
                long deadLetters,
                int consumers,
                List<Member> instances) {
            this(queue, partition, exists, backlog, waitingRetries, deadLetters, consumers, instances, false);
        }
    }

    /** A running instance that reads the queue. */
    public record Member(
            String application,
            String host,
            String instance,
            Instant lastSeen,
            List<String> bindings,
            String policy,
            boolean polls) {}
}
