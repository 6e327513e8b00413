package dev.secondwind.envelope;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.FailedAttempt;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A dead letter or a waiting retry, whoever put it there. A search makes a million of these, so nothing is worked out
 * before it is asked for. Used by one thread at a time.
 */
public final class Stored {

    private static final Instant FAR_FUTURE = Instant.parse("2200-01-01T00:00:00Z");

    private static final Pattern FIRST_WORDS = Pattern.compile("[\\p{L} ./]{1,60}");

    final Raw raw;
    private final Map<String, Object> headers;

    /** Set where the broker itself parked the message. */
    private final @Nullable Death death;

    private @Nullable Origin origin;
    private @Nullable Long fingerprint;

    public Stored(Raw delivered) {
        this.raw = delivered.unpacked();
        this.headers = raw.headers();
        // A retry loop of TTL queues leaves its own entries, and the consumer's is the one that did not expire.
        List<Death> deaths = Death.of(headers);
        Death cause = deaths.stream()
                .filter(one -> !one.reason().equals("expired"))
                .findFirst()
                .orElse(deaths.isEmpty() ? null : deaths.get(0));
        boolean reported = headers.containsKey(Headers.DLQ)
                ? cause == null || !cause.queue().equals(text(Headers.QUEUE))
                : headers.containsKey(Headers.STACK_TRACE) || headers.containsKey(Headers.EXCEPTION_MESSAGE);
        this.death = reported ? null : cause;
    }

    /** With all its headers in place, even if they were stored in the body. */
    public Raw raw() {
        return raw;
    }

    public @Nullable String id() {
        return raw.properties().getMessageId();
    }

    /** The consumer's queue; null where the message does not name it, as Spring's dead letters do not. */
    public @Nullable String owner() {
        if (death != null) {
            return death.queue();
        }
        // A listener may have copied the name from a message of another queue.
        return isOurs() ? Headers.text(headers.get(Headers.QUEUE)) : null;
    }

    public @Nullable Instant parkedAt() {
        if (death != null) {
            return plausible(death.at());
        }
        if (headers.containsKey(Headers.FAILED_AT)) {
            return plausible(History.instant(text(Headers.FAILED_AT)));
        }
        Date sent = raw.properties().getTimestamp();
        return sent == null ? null : plausible(sent.toInstant());
    }

    public @Nullable Instant due() {
        long due = Headers.number(headers.get(Headers.DUE));
        return plausible(Instant.ofEpochMilli(due));
    }

    /** Whether no other message can have the same bytes without being a duplicate of it. */
    public boolean isUnique() {
        return id() != null && (headers.containsKey(Headers.FAILED_AT) || headers.containsKey(Headers.DUE));
    }

    public int attempt() {
        return (int) Math.min(Integer.MAX_VALUE, Math.max(0, Headers.number(headers.get(Headers.ATTEMPT))));
    }

    public String reason() {
        return death != null ? "broker:" + death.reason() : text(Headers.REASON);
    }

    public String exchange() {
        return firstRoute(Headers.EXCHANGE, Headers.ORIGINAL_EXCHANGE, Death::exchange);
    }

    public String routingKey() {
        return firstRoute(Headers.ROUTING_KEY, Headers.ORIGINAL_ROUTING_KEY, Death::routingKey);
    }

    public String exception() {
        return origin().exception();
    }

    /** The application's frame nearest to the throw; empty if the trace has none. */
    public String frame() {
        return origin().frame();
    }

    public String exceptionMessage() {
        FailedAttempt last = lastAttemptOfRetry();
        return last != null ? last.message() : death != null ? "" : text(Headers.EXCEPTION_MESSAGE);
    }

    public String stackTrace() {
        return death != null ? "" : text(Headers.STACK_TRACE);
    }

    public List<FailedAttempt> history() {
        return History.parse(historyText());
    }

    public String historyText() {
        return text(Headers.HISTORY);
    }

    /** Whether the broker changes the header each time that the message is looked at. */
    public static boolean isCounter(String header) {
        return Headers.isBookkeeping(header) && header.endsWith("-count");
    }

    /** Whether the header has a place of its own in a view. */
    public static boolean isShownApart(String header) {
        return header.equals(Headers.STACK_TRACE) || header.equals(Headers.HISTORY);
    }

    /** Whether the name is ours, Spring's or the broker's, and so tells nothing about one message. */
    public static boolean isStandard(String header) {
        return Headers.isAboutAQueue(header) || Headers.isSpringsReport(header) || Headers.isBookkeeping(header);
    }

    /** The same on every read of this message. It covers the secrets too, so it must not be shown. */
    public long fingerprint() {
        if (fingerprint == null) {
            fingerprint = Fingerprint.of(raw);
        }
        return fingerprint;
    }

    public long group() {
        if (!exception().isEmpty()) {
            return Fingerprint.of(exception() + "@" + frame());
        }
        // By default Spring keeps only the exception's message. Its first words tell the cause, and the rest the case.
        Matcher words = FIRST_WORDS.matcher(exceptionMessage());
        return Fingerprint.of(reason() + (words.lookingAt() ? words.group() : ""));
    }

    /** About what it takes in memory. */
    public int bytes() {
        return raw.body().length + Raw.tableBytes(headers) + 150 * headers.size() + 300;
    }

    /** Producers often write milliseconds where AMQP wants seconds. */
    private static @Nullable Instant plausible(@Nullable Instant time) {
        return time != null && time.isAfter(Instant.EPOCH) && time.isBefore(FAR_FUTURE) ? time : null;
    }

    private boolean isOurs() {
        return headers.containsKey(Headers.DLQ) || headers.containsKey(Headers.DUE);
    }

    private String firstRoute(String ours, String springs, Function<Death, String> brokers) {
        if (isOurs() && headers.containsKey(ours) && text(Headers.QUEUE).equals(owner())) {
            return text(ours);
        }
        return death != null ? brokers.apply(death) : text(springs);
    }

    private Origin origin() {
        if (origin == null) {
            FailedAttempt last = lastAttemptOfRetry();
            origin = last != null
                    ? new Origin(last.exception(), "")
                    : Origin.of(death != null ? "" : text(Headers.EXCEPTION), stackTrace());
        }
        return origin;
    }

    private @Nullable FailedAttempt lastAttemptOfRetry() {
        List<FailedAttempt> history = death == null && headers.containsKey(Headers.DUE) ? history() : List.of();
        return history.isEmpty() ? null : history.get(history.size() - 1);
    }

    private String text(String name) {
        return requireNonNullElse(Headers.text(headers.get(name)), "");
    }

    /** How often a quorum queue has had it back from a reader. */
    public long looks() {
        return Math.max(0, Headers.number(headers.get(Headers.DELIVERY_COUNT)));
    }
}
