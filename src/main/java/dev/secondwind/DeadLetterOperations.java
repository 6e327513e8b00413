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
    DeadLetterPage.Detail message(String queue, String id);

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

    /** Writes whole messages, secrets included, in the form that {@link #importJsonLines} reads. Needs Jackson. */
    DeadLetterJob exportJsonLines(String queue, Selection selection, OutputStream out, String by);

    /** Writes a masked summary of each message, which a spreadsheet reads as text. */
    void exportCsv(String queue, Selection selection, OutputStream out);

    /** Adds exported messages to the dead-letter queue. If any line is bad, none is added. Needs Jackson. */
    DeadLetterJob importJsonLines(String queue, InputStream in, String by);

    /**
     * Which messages are meant. All conditions that are set must hold.
     *
     * @param text found in ids, keys, headers, exceptions or bodies, in any case
     * @param group the id of a failure group
     * @param ids message ids or refs; null for any, and never empty
     * @param from inclusive
     * @param to exclusive
     */
    record Selection(
            @Nullable String text,
            @Nullable String group,
            @Nullable Set<String> ids,
            @Nullable Instant from,
            @Nullable Instant to) {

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
            ids = ids == null ? null : Set.copyOf(ids);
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
     * @param ready messages that wait for the consumer
     * @param deadLetters in the whole dead-letter queue, which other queues may share; counts those being read
     * @param readSoFar how far a search or job has got in the dead-letter queue; null if there is none
     * @param problem why the counts are incomplete
     */
    record QueueSummary(
            String queue,
            long ready,
            int consumers,
            boolean paused,
            List<Delay> delays,
            String deadLetterQueue,
            long deadLetters,
            @Nullable Long readSoFar,
            @Nullable String problem) {

        public record Delay(String queue, long waiting) {}
    }
}
