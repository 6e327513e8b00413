package dev.secondwind;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One page of a search, with a summary of all its matches.
 *
 * @param total matches on all pages
 * @param others messages in the same queue that belong to other consumers
 * @param groups the failure groups, largest first
 * @param timeline matches over time, in at most 60 equal steps; those without a time are left out
 * @param next null on the last page
 * @param snapshot the reading that the page is cut from
 */
public record DeadLetterPage(
        long total,
        long others,
        List<Group> groups,
        List<Step> timeline,
        List<Row> messages,
        @Nullable String next,
        Snapshot snapshot) {

    /**
     * One reading of a queue. For up to an hour, any instance can search it, and export or act on its messages.
     *
     * @param messages how many it has, whatever was searched for
     * @param changed whether the queue is known to have changed since
     */
    public record Snapshot(String id, Instant readAt, long messages, boolean changed) {}

    /**
     * Messages that failed with one exception type at one place in the application.
     *
     * @param example the exception message of the first of them
     */
    public record Group(
            String id,
            String exception,
            String frame,
            String reason,
            String example,
            long count,
            @Nullable Instant firstSeen,
            @Nullable Instant lastSeen) {}

    public record Step(Instant from, Instant to, long count) {}

    /**
     * @param ref names this message even where its id is missing or shared
     * @param copies how many messages look exactly like it, itself included
     * @param at when it was parked, or when a waiting retry is due; null if the message does not say
     * @param attempt the last one, or for a waiting retry the next; 0 if the message does not say
     * @param preview the start of the body
     * @param matches where the text of the search was found; empty without one
     */
    public record Row(
            String ref,
            @Nullable String id,
            int copies,
            @Nullable Instant at,
            int attempt,
            String exchange,
            String routingKey,
            String reason,
            String group,
            String exception,
            String exceptionMessage,
            String preview,
            List<Match> matches) {}

    /**
     * @param field {@code body}, {@code stack trace}, {@code history}, or the name of a header or property
     * @param text the match with what is around it
     */
    public record Match(String field, String text) {}

    /**
     * @param waiting whether it is a retry in a delay queue
     * @param bodyFormat {@code json}, {@code text} or {@code hex}
     * @param editable whether {@code body} is the whole body, so that an edit of it can be replayed
     */
    public record Detail(
            Row message,
            boolean waiting,
            Map<String, String> properties,
            Map<String, String> headers,
            String bodyFormat,
            String body,
            int bodyBytes,
            boolean truncated,
            boolean editable,
            String frame,
            String stackTrace,
            List<FailedAttempt> history) {}
}
