package dev.secondwind.envelope;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.FailedAttempt;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The one reader of a dead letter or a waiting retry, whoever put it there. A search makes a million of these, so nothing is worked out
 * before it is asked for. Used by one thread at a time.
 */
public final class StoredMessage {

    private static final Instant FAR_FUTURE = Instant.parse("2200-01-01T00:00:00Z");

    private static final Pattern FIRST_WORDS = Pattern.compile("[\\p{L} ./]{1,60}");

    private static final Set<String> MOVED_BY_A_COPY = Set.of("CC", Headers.CC, Headers.EXPIRATION, Headers.USER_ID);

    final RawMessage raw;
    private final Map<String, Object> headers;

    private final List<XDeathEntry> deaths;

    /** Set where the broker itself parked the message. */
    private final @Nullable XDeathEntry death;

    private @Nullable ThrowSite origin;
    private @Nullable Long fingerprint;

    public StoredMessage(RawMessage delivered) {
        this(delivered, null);
    }

    /** @param consumed the queue that the message is known to be of, if any */
    StoredMessage(RawMessage delivered, @Nullable String consumed) {
        this.raw = delivered.unpacked();
        this.headers = raw.headers();
        this.deaths = XDeathEntry.of(headers);
        this.death = deaths.isEmpty() ? null : parkedByBroker(consumed);
    }

    private @Nullable XDeathEntry parkedByBroker(@Nullable String consumed) {
        // Our copies carry no deaths, so one in their own queue came after any report that they hold.
        XDeathEntry own = isOurs() ? XDeathEntry.in(text(Headers.QUEUE), deaths) : null;
        if (own != null) {
            return own;
        }
        if (headers.containsKey(Headers.DLQ)
                || headers.containsKey(Headers.STACK_TRACE)
                || headers.containsKey(Headers.EXCEPTION_MESSAGE)) {
            return null;
        }
        if (deaths.get(0).queue().equals(consumed)) {
            return deaths.get(0);
        }
        // A retry loop of TTL queues leaves its own entries, and the consumer's queue has one that did not expire.
        return deaths.stream()
                .filter(one -> !one.reason().equals("expired"))
                .findFirst()
                .map(one -> XDeathEntry.in(one.queue(), deaths))
                .orElse(deaths.get(0));
    }

    /** With all its headers in place, even if they were stored in the body. */
    public RawMessage raw() {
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

    /** Where nothing says when that was, as on those of stock Spring, the time at which it was sent. */
    public @Nullable Instant parkedAt() {
        Instant recorded = recordedAt();
        Date sent = raw.properties().getTimestamp();
        return recorded != null || sent == null ? recorded : plausible(sent.toInstant());
    }

    /** When whoever parked it says that it did. */
    @Nullable
    Instant recordedAt() {
        Instant ours = headers.containsKey(Headers.FAILED_AT)
                ? plausible(FailureHistory.instant(text(Headers.FAILED_AT)))
                : null;
        Instant brokers = death == null ? null : plausible(deaths.get(0).at());
        return ours == null || (brokers != null && brokers.isAfter(ours)) ? brokers : ours;
    }

    boolean isParkedByBroker() {
        return death != null;
    }

    /** Empty unless the starter parked it. */
    String application() {
        return reported(Headers.APPLICATION);
    }

    String host() {
        return reported(Headers.HOST);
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
        return firstRoute(Headers.EXCHANGE, Headers.ORIGINAL_EXCHANGE, XDeathEntry::exchange);
    }

    public String routingKey() {
        return firstRoute(Headers.ROUTING_KEY, Headers.ORIGINAL_ROUTING_KEY, XDeathEntry::routingKey);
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
        return last != null ? last.message() : reported(Headers.EXCEPTION_MESSAGE);
    }

    public String stackTrace() {
        return reported(Headers.STACK_TRACE);
    }

    public List<FailedAttempt> history() {
        return FailureHistory.parse(historyText());
    }

    public String historyText() {
        // The attempts on another queue are no part of its story.
        return death == null || death.queue().equals(text(Headers.QUEUE)) ? text(Headers.HISTORY) : "";
    }

    /** Whether the broker changes the header each time that the message is looked at. */
    public static boolean isCounter(String header) {
        return Headers.isBookkeeping(header) && header.endsWith("-count");
    }

    /** Whether the header may come or go when the message is stored again, and so does not tell it from others. */
    public static boolean changesInACopy(String header) {
        return MOVED_BY_A_COPY.contains(header) || (Headers.isBookkeeping(header) && !header.equals(Headers.DEATH));
    }

    /** Whether the header has a place of its own in a view. */
    public static boolean isShownApart(String header) {
        return header.equals(Headers.STACK_TRACE) || header.equals(Headers.HISTORY) || header.equals(Headers.FRAME);
    }

    /** Whether the name is ours, Spring's or the broker's, and so tells nothing about one message. */
    public static boolean isStandard(String header) {
        return Headers.isAboutAQueue(header) || Headers.isSpringsReport(header) || Headers.isBookkeeping(header);
    }

    /** The same on every read of this message. It covers the secrets too, so it must not be shown. */
    public long fingerprint() {
        if (fingerprint == null) {
            fingerprint = Fingerprint.of(raw, StoredMessage::changesInACopy);
        }
        return fingerprint;
    }

    /** The same after it has been replayed and has failed again. It must not be shown either. */
    public long fingerprintAsSent() {
        return Fingerprint.of(raw, header -> changesInACopy(header) || isStandard(header));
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
        return raw.body().length + RawMessage.tableBytes(headers) + 150 * headers.size() + 300;
    }

    /** Producers often write milliseconds where AMQP wants seconds. */
    private static @Nullable Instant plausible(@Nullable Instant time) {
        return time != null && time.isAfter(Instant.EPOCH) && time.isBefore(FAR_FUTURE) ? time : null;
    }

    private boolean isOurs() {
        return headers.containsKey(Headers.DLQ) || headers.containsKey(Headers.DUE);
    }

    private String firstRoute(String ours, String springs, Function<XDeathEntry, String> brokers) {
        if (isOurs() && headers.containsKey(ours) && text(Headers.QUEUE).equals(owner())) {
            return text(ours);
        }
        return death != null ? brokers.apply(death) : text(springs);
    }

    private ThrowSite origin() {
        if (origin == null) {
            FailedAttempt last = lastAttemptOfRetry();
            String exception = last != null ? last.exception() : reported(Headers.EXCEPTION);
            // A retry has no trace, and neither has the dead letter that an operator makes of it.
            origin = last != null || stackTrace().isEmpty()
                    ? ThrowSite.at(exception, reported(Headers.FRAME))
                    : ThrowSite.of(exception, stackTrace());
        }
        return origin;
    }

    private @Nullable FailedAttempt lastAttemptOfRetry() {
        List<FailedAttempt> history = death == null && headers.containsKey(Headers.DUE) ? history() : List.of();
        return history.isEmpty() ? null : history.get(history.size() - 1);
    }

    /** A report from before the broker parked the message is about an earlier failure. */
    private String reported(String name) {
        return death != null ? "" : text(name);
    }

    private String text(String name) {
        return requireNonNullElse(Headers.text(headers.get(name)), "");
    }

    /** How often a quorum queue has had it back from a reader. */
    public long looks() {
        return raw.deliveryCount();
    }
}
