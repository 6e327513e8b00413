package dev.secondwind.ordering.sequence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive messages of one key, stored as one message of a side queue. The broker takes all of them or none, and a
 * key has one new batch on its way at a time, so what is stored never has a gap.
 *
 * @param number gives its place among its key's batches
 * @param writer the session that published this copy
 * @param interruptions how often a consumer has ended with it in hand
 */
public record WaitingBatch(
        String key, long number, long writer, int interruptions, Status status, List<KeyedMessage> messages) {

    /** From so many interruptions on, one of its messages may be what ends the process. */
    static final int SUSPECT_AT = 2;

    /**
     * What has happened to its first message.
     *
     * @param version higher for each rewrite of the batch, and 0 for followers that were only stored
     * @param due when that message may be tried, in epoch milliseconds
     * @param heldFor the id of the dead letter that has to come first
     * @param calls how many calls of it began and did not end, which is counted only for a suspect
     * @param replays how many earlier dead letters have come back while it is held, and are now its first messages
     */
    public record Status(
            long version, long since, long due, @Nullable String heldFor, String cause, int calls, int replays) {

        public static final Status NONE = new Status(0, 0, 0, null, "", 0, 0);

        Status withVersion(long next) {
            return new Status(next, since, due, heldFor, cause, calls, replays);
        }

        Status withCalls(int count) {
            return new Status(version, since, due, heldFor, cause, count, replays);
        }

        Status withReplays(int more) {
            return new Status(version, since, due, heldFor, cause, calls, replays + more);
        }

        Status released() {
            return new Status(version, since, 0, null, cause, calls, 0);
        }
    }

    boolean isSuspect() {
        return interruptions >= SUSPECT_AT;
    }

    int bytes() {
        return messages.stream().mapToInt(KeyedMessage::bytes).sum();
    }
}
