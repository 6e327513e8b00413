package dev.secondwind;

import dev.secondwind.DeadLetterOperations.Selection;
import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * A change that an operator asked for: its progress while it runs, and its audit record afterwards.
 *
 * @param what the selection and options, in words
 * @param process the id of the process on that host that ran it; 0 if the record does not say
 * @param total messages in the queue when the job began
 * @param examined how many of those it has looked at
 * @param matched how many of those are selected
 * @param done how many it has replayed, discarded or moved; 0 in a dry run
 * @param gone how many of the selected messages had left before it came to them
 * @param skipped how many lines of an import were already in the queue
 * @param message what it is waiting for, or why it ended as it did
 */
public record DeadLetterJob(
        String id,
        String queue,
        Action action,
        String what,
        boolean dryRun,
        String by,
        String host,
        long process,
        State state,
        long total,
        long examined,
        long matched,
        long done,
        long gone,
        long skipped,
        String message,
        Instant created,
        Instant updated) {

    public enum Action {
        REPLAY,
        DISCARD,
        /** Sends waiting retries to their queue at once. */
        RUN_NOW,
        /** Moves waiting retries to the dead-letter queue. */
        PARK,
        PAUSE,
        RESUME,
        IMPORT,
        EXPORT,
        /** Lets a blocked key go on. */
        RELEASE
    }

    public enum State {
        QUEUED,
        RUNNING,
        DONE,
        CANCELLED,
        /** The canaries did not succeed, so the rest stayed. */
        STOPPED,
        FAILED,
        /** Its instance went silent. Its counts are the last that were heard. */
        INTERRUPTED;

        public boolean isOver() {
            return this != QUEUED && this != RUNNING;
        }
    }

    /**
     * @param action {@code REPLAY}, {@code DISCARD}, {@code RUN_NOW} or {@code PARK}
     * @param rate messages a second; null for full speed
     * @param canary how many to replay first, to see whether they succeed
     * @param limit the most messages to act on
     * @param body replaces the body of the one selected message
     */
    public record Request(
            Action action,
            Selection selection,
            boolean dryRun,
            @Nullable Integer rate,
            @Nullable Integer canary,
            @Nullable Integer limit,
            @Nullable String body) {

        public Request {
            Assert.isTrue(
                    Set.of(Action.REPLAY, Action.DISCARD, Action.RUN_NOW, Action.PARK)
                            .contains(action),
                    "action must be replay, discard, run-now or park");
            Assert.isTrue(rate == null || rate > 0, "rate must be at least 1 message a second");
            Assert.isTrue(limit == null || limit > 0, "limit must be at least 1");
            Assert.isTrue(canary == null || (canary > 0 && canary <= 1_000), "canary must be from 1 to 1,000");
            Assert.isTrue(
                    action == Action.REPLAY || (canary == null && body == null),
                    "canary and body apply only to a replay");
            Set<String> ids = selection.ids();
            Assert.isTrue(body == null || (ids != null && ids.size() == 1), "body needs ids with exactly one message");
        }

        public static Request of(Action action, Selection selection) {
            return new Request(action, selection, false, null, null, null, null);
        }

        public Request asDryRun() {
            return new Request(action, selection, true, rate, canary, limit, body);
        }

        public Request withRate(int perSecond) {
            return new Request(action, selection, dryRun, perSecond, canary, limit, body);
        }

        public Request withCanary(int messages) {
            return new Request(action, selection, dryRun, rate, messages, limit, body);
        }

        public Request withLimit(int messages) {
            return new Request(action, selection, dryRun, rate, canary, messages, body);
        }

        public Request withBody(String edited) {
            return new Request(action, selection, dryRun, rate, canary, limit, edited);
        }
    }
}
