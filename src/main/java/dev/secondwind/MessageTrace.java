package dev.secondwind;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What happened to one message, with secrets masked.
 *
 * @param message null if the journal has nothing about it
 * @param explanation why it was not found; null if it was
 * @param groups one for each queue on the message's topic, and for any other that it reached
 * @param warnings why the answer may be incomplete; empty if nothing is known to be missing
 */
public record MessageTrace(
        String id,
        @Nullable Summary message,
        @Nullable String explanation,
        List<Event> timeline,
        List<GroupStatus> groups,
        List<String> warnings) {

    /**
     * @param topic the exchange; empty for the default exchange, where the routing key names the queue
     * @param at when it was sent, or first delivered if its producer keeps no journal
     * @param bornApplication null if its producer keeps no journal
     */
    public record Summary(
            String id,
            String topic,
            String routingKey,
            @Nullable String businessKey,
            Instant at,
            @Nullable String bornApplication,
            @Nullable String bornHost) {}

    /**
     * @param queue null for a send
     * @param attempt from 1; 0 where the event is not about an attempt
     * @param millis how long the listener took
     * @param due when the scheduled retry is due
     * @param detail the exception, the reason for parking, who acted, or why a send failed
     */
    public record Event(
            EventType type,
            Instant at,
            String application,
            String host,
            @Nullable String queue,
            int attempt,
            @Nullable Double millis,
            @Nullable Instant due,
            @Nullable String detail) {}

    public enum EventType {
        SENT,
        /** The sender gave up. The detail says whether the message may have been stored all the same. */
        SEND_FAILED,
        CONSUMED,
        FAILED,
        RETRY_SCHEDULED,
        DEAD_LETTERED,
        REPLAYED,
        DISCARDED,
        /** An operator sent a waiting retry to its queue before it was due. */
        RUN_NOW,
        /** It was put aside, untried, behind an earlier message of its key. */
        BLOCKED
    }

    /**
     * @param attempt the latest one; while retrying, the one to come; 0 before the first
     * @param due when the retry is due, while retrying
     * @param explanation the status in plain words
     */
    public record GroupStatus(
            String group,
            String queue,
            Status status,
            int attempt,
            @Nullable Instant due,
            String explanation) {}

    public enum Status {
        CONSUMED,
        RETRYING,
        DEAD_LETTERED,
        DISCARDED,
        /** The group is online and has not reached the message. */
        NOT_CONSUME_YET,
        /** The group's queue has no consumer, or never had one. */
        NOT_ONLINE,
        /** The group's bindings do not match the routing key. */
        CONSUMED_BUT_FILTERED,
        /** The group polls its queue, and takes the message when it next asks. */
        PULL,
        UNKNOWN,
        /** The group first declared its binding after the message was sent, and the message is not in its queue. */
        BOUND_LATER,
        /** It waits, untried, behind an earlier message of its key. */
        BLOCKED
    }
}
