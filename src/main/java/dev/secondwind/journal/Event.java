package dev.secondwind.journal;

import dev.secondwind.MessageTrace;
import dev.secondwind.MessageTrace.EventType;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One thing that happened to one message. Times are epoch milliseconds.
 *
 * @param origin null where the event only continues the story
 * @param micros how long the listener took, or -1
 * @param due when the retry is due, or 0
 */
record Event(
        EventType type,
        String id,
        long at,
        @Nullable Origin origin,
        @Nullable String queue,
        int attempt,
        long micros,
        long due,
        @Nullable String detail) {

    /**
     * What the message is, as its sender or its first consumer saw it. Searches list only events that have this.
     *
     * @param at the birth stamp, or else the first delivery
     * @param application null if there is no birth stamp
     * @param idGiven whether the consumer made the id up, so that no other queue knows the message by it
     */
    record Origin(
            long at,
            String topic,
            String routingKey,
            @Nullable String businessKey,
            @Nullable String application,
            @Nullable String host,
            boolean idGiven) {

        MessageTrace.Summary summary(String id) {
            return new MessageTrace.Summary(
                    id, topic, routingKey, businessKey, Instant.ofEpochMilli(at), application, host);
        }

        /** This one, with what only the other knows. */
        Origin completedBy(Origin other) {
            return businessKey != null
                    ? this
                    : new Origin(at, topic, routingKey, other.businessKey, application, host, idGiven);
        }
    }

    /** An event that is about no attempt. */
    static Event of(
            EventType type,
            String id,
            long at,
            @Nullable Origin origin,
            @Nullable String queue,
            @Nullable String detail) {
        return new Event(type, id, at, origin, queue, 0, -1, 0, detail);
    }
}
