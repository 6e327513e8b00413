package dev.secondwind;

import java.io.InputStream;
import java.io.OutputStream;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * Search, replay and the other things that an operator does with dead letters. A {@code queue} is always the consumer's
 * queue, and {@code by} is who asks, for the audit record.
 *
 * <p>Calls block while they use the broker. They throw {@link IllegalArgumentException} for bad input,
 * {@link NoSuchElementException} for an unknown queue, message or job, {@link IllegalStateException} where a queue is
 * busy or not safe to read, and {@code AmqpException} when the broker fails.
 *
 * <p>Each page names the {@linkplain DeadLetterPage.Snapshot snapshot} that it comes from. A call that is given that
 * snapshot sees and takes only its messages, or throws {@link SnapshotExpiredException}. A call that names none works on
 * the queue as it is.
 */
public interface DeadLetterOperations {

    /** The queues that the application knows or was given, with their counts. Reads no message. */
    List<QueueSummary> queues();

    /**
     * Dead letters, oldest first, with secrets masked.
     *
     * @param size from 1 to 1,000
     * @param page the previous page's {@link DeadLetterPage#next}; null for the first
     */
    DeadLetterPage search(String queue, Selection selection, int size, @Nullable String page);

    /** Retries that wait in the delay queues, soonest first. Their times are due times. */
    DeadLetterPage waiting(String queue, Selection selection, int size, @Nullable String page);

    /** One dead letter or waiting retry in full, by its message id or its {@code ref}, with secrets masked. */
    default DeadLetterPage.Detail message(String queue, String id) {
        return message(queue, id, null);
    }

    /** The same, from a snapshot if one is given. */
    DeadLetterPage.Detail message(String queue, String id, @Nullable String snapshot);

    /** Reads the dead letters now, even if the queue seems unchanged. */
    DeadLetterPage.Snapshot readDeadLetters(String queue);

    /** Reads the waiting retries now. */
    DeadLetterPage.Snapshot readRetries(String queue);

    /** A snapshot of the dead letters that may be out of date: the larger the queue, the less often it is read. */
    DeadLetterPage.Snapshot recentSnapshot(String queue);

    /** Tells whether the queue has changed since the snapshot. Reads none of its messages. */
    DeadLetterPage.Snapshot snapshot(String queue, String id);

    /** Returns once the job is on record. Jobs on one queue wait their turn, across all instances. */
    DeadLetterJob start(String queue, DeadLetterJob.Request request, String by);

    /** The audit record of this application's queues, newest first, with the progress of what still runs. */
    List<DeadLetterJob> jobs();

    DeadLetterJob job(String id);

    /** Asks the job to stop, on whichever instance it runs. What it has done stays done. */
    DeadLetterJob cancel(String id, String by);

    /** The message as it was before this job edited and replayed it. */
    DeadLetterPage.Detail original(String jobId);

    /** Stops the queue's consumers on all instances, also those that start later. */
    DeadLetterJob pause(String queue, String by);

    DeadLetterJob resume(String queue, String by);

    /**
     * The keys of an {@code ordered-by} queue whose messages wait, deepest first. It asks the queue's active instance, and
     * waits up to 3 s for the answer.
     *
     * @param filter part of a key, in any case; null for all
     * @param size from 1 to 1,000
     */
    default BlockedKeyPage blockedKeys(String queue, @Nullable String filter, int size) {
        throw new UnsupportedOperationException("This implementation does not list blocked keys");
    }

    /**
     * Lets a key go on: without its dead letter if it is held, and otherwise with its retry at once.
     *
     * @param ref as it was listed
     * @throws IllegalStateException if the key no longer waits as it did then, or no active instance answers
     */
    default DeadLetterJob releaseKey(String queue, String ref, String by) {
        throw new UnsupportedOperationException("This implementation does not release keys");
    }

    /** Writes whole messages, secrets included, in the form that {@link #importJsonLines} reads. Needs Jackson. */
    DeadLetterJob exportJsonLines(String queue, Selection selection, OutputStream out, String by);

    /** Writes a masked summary of each message, which a spreadsheet reads as text. */
    void exportCsv(String queue, Selection selection, OutputStream out);

    /** Adds exported messages to the dead-letter queue. If any line is bad, none is added. Needs Jackson. */
    DeadLetterJob importJsonLines(String queue, InputStream in, String by);

    /**
     * Which messages are meant. All conditions that are set must hold.
     *
     * @param text terms that must all be found in ids, keys, headers, exceptions or bodies, in any case: a word, a whole
     *     number, {@code name=value}, or {@code "exact text"}
     * @param group the id of a failure group
     * @param ids message ids or refs; null for any, and never empty
     * @param from inclusive
     * @param to exclusive
     * @param snapshot the id of a snapshot, to mean only messages that were in it
     */
    record Selection(
            @Nullable String text,
            @Nullable String group,
            @Nullable Set<String> ids,
            @Nullable Instant from,
            @Nullable Instant to,
            @Nullable String snapshot) {

        public static final Selection ALL = new Selection(null, null, null, null, null);

        public Selection {
            Assert.isTrue(
                    text == null || (!text.isBlank() && text.length() <= 1_000),
                    "q must have from 1 to 1,000 characters. Leave it out to mean all");
            Assert.isTrue(group == null || group.matches("[0-9a-f]{16}"), "group must be the id of a failure group");
            Assert.isTrue(
                    ids == null || (!ids.isEmpty() && ids.size() <= 10_000),
                    "ids must have from 1 to 10,000 entries. Leave it out to mean all");
            Assert.isTrue(from == null || to == null || from.isBefore(to), "from must be before to");
            Assert.isTrue(
                    snapshot == null || (!snapshot.isBlank() && snapshot.length() <= 100),
                    "snapshot must be the id of a snapshot. Leave it out to mean the queue as it is");
            ids = ids == null ? null : Set.copyOf(ids);
        }

        public Selection(
                @Nullable String text,
                @Nullable String group,
                @Nullable Set<String> ids,
                @Nullable Instant from,
                @Nullable Instant to) {
            this(text, group, ids, from, to, null);
        }

        public Selection withSnapshot(@Nullable String id) {
            return new Selection(text, group, ids, from, to, id);
        }

        public static Selection containing(String text) {
            return new Selection(text, null, null, null, null);
        }

        public static Selection ofGroup(String group) {
            return new Selection(null, group, null, null, null);
        }

        public static Selection ofIds(String... ids) {
            return new Selection(null, null, Set.copyOf(List.of(ids)), null, null);
        }
    }

    /**
     * A value that is not known is null, as all are while the broker cannot be reached.
     *
     * @param ready messages that wait for the consumer
     * @param paused whether a pause is set. Only consumers that use Second Wind obey it
     * @param delays null also where the retries wait out of sight: in the delayed-message plugin, or in the queues of
     *     another application
     * @param deadLetters in the whole dead-letter queue, which other queues may share; counts those being read
     * @param readSoFar how far a search or job has got in the dead-letter queue; null if there is none
     * @param problem why the counts are incomplete
     * @param warnings what else an operator should know, such as dead letters that the broker has deleted
     * @param keyed whether it is known to have {@code ordered-by}
     * @param blockedKeys null also where it has no keys, or its active instance does not answer
     */
    record QueueSummary(
            String queue,
            @Nullable Long ready,
            @Nullable Integer consumers,
            @Nullable Boolean paused,
            @Nullable List<Delay> delays,
            String deadLetterQueue,
            @Nullable Long deadLetters,
            @Nullable Long readSoFar,
            @Nullable String problem,
            List<Warning> warnings,
            boolean keyed,
            @Nullable Long blockedKeys) {

        public QueueSummary(
                String queue,
                @Nullable Long ready,
                @Nullable Integer consumers,
                @Nullable Boolean paused,
                @Nullable List<Delay> delays,
                String deadLetterQueue,
                @Nullable Long deadLetters,
                @Nullable Long readSoFar,
                @Nullable String problem,
                List<Warning> warnings) {
            this(
                    queue,
                    ready,
                    consumers,
                    paused,
                    delays,
                    deadLetterQueue,
                    deadLetters,
                    readSoFar,
                    problem,
                    warnings,
                    false,
                    null);
        }

        public record Delay(String queue, long waiting) {}

        /**
         * @param deleted dead letters of the last seven days; 0 where the broker does not tell
         * @param command exempts the queue from the broker's policies; null where the cause is not a policy
         */
        public record Warning(
                String text, long deleted, @Nullable String command) {}
    }
}
