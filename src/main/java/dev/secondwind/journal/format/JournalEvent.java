package dev.secondwind.journal.format;

import dev.secondwind.MessageTrace.EventType;
import org.jspecify.annotations.Nullable;

/**
 * One thing that happened to one message. Times are epoch milliseconds.
 *
 * @param origin null where the event only follows up an earlier one
 * @param micros how long the listener took, or -1
 * @param due when the retry is due, or 0
 */
public record JournalEvent(
        EventType type,
        String id,
        long at,
        @Nullable Origin origin,
        @Nullable String queue,
        int attempt,
        long micros,
        long due,
        @Nullable String detail) {

    /** The detail of a replay that a consumer noticed, which gives way to an operator's own record of it. */
    public static final String MOVED_BACK = "moved back from the dead-letter queue";

    public static final int MAX_BUSINESS_KEY_CHARS = 255;

    /**
     * What the message is, as its sender or its first consumer saw it. Searches list only events that have this.
     *
     * @param at the birth stamp, or else the first delivery
     * @param application null if there is no birth stamp
     * @param idGiven whether the consumer made the id up, so that no other queue knows the message by it
     */
    public record Origin(
            long at,
            String topic,
            String routingKey,
            @Nullable String businessKey,
            @Nullable String application,
            @Nullable String host,
            boolean idGiven) {

        public Origin withBusinessKey(@Nullable String key) {
            return new Origin(at, topic, routingKey, key, application, host, idGiven);
        }

        /** This one, with what only the other knows. */
        public Origin completedBy(Origin other) {
            return businessKey != null ? this : withBusinessKey(other.businessKey);
        }
    }

    /** An event that is about no attempt. */
    public static JournalEvent of(
            EventType type,
            String id,
            long at,
            @Nullable Origin origin,
            @Nullable String queue,
            @Nullable String detail) {
        return new JournalEvent(type, id, at, origin, queue, 0, -1, 0, detail);
    }
}
