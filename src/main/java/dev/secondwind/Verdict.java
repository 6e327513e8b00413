package dev.secondwind;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Says what becomes of a message. A listener throws it, or a {@link FailurePolicy} returns it.
 *
 * <pre>{@code throw Verdict.retryAfter(Duration.ofSeconds(90), "the bank asked for a pause");}</pre>
 *
 * <p>A retry is counted like any other, so the message is parked once its schedule is used up. It is not logged as a
 * failure.
 */
public final class Verdict extends RuntimeException {

    private static final long serialVersionUID = 1;

    public enum Kind {
        RETRY,
        DEAD_LETTER,
        DISCARD
    }

    private final Kind kind;
    private final @Nullable Duration delay;

    private Verdict(Kind kind, @Nullable Duration delay, String why, @Nullable Throwable cause) {
        // Only a dead letter shows where it came from.
        super(why, cause, true, kind == Kind.DEAD_LETTER);
        this.kind = kind;
        this.delay = delay;
    }

    /** Retries after the schedule's next delay. */
    public static Verdict retry(String why) {
        return new Verdict(Kind.RETRY, null, why, null);
    }

    /** Retries after this long instead. A time in the past means at once; more than 45 days parks the message. */
    public static Verdict retryAfter(Duration delay, String why) {
        return new Verdict(Kind.RETRY, delay.isNegative() ? Duration.ZERO : delay, why, null);
    }

    public static Verdict deadLetter(String why) {
        return new Verdict(Kind.DEAD_LETTER, null, why, null);
    }

    /** Acknowledges the message and keeps no copy. */
    public static Verdict discard(String why) {
        return new Verdict(Kind.DISCARD, null, why, null);
    }

    /** The same verdict, with the exception that a dead letter should show. */
    public Verdict causedBy(Throwable cause) {
        return new Verdict(kind, delay, String.valueOf(getMessage()), cause);
    }

    public Kind kind() {
        return kind;
    }

    /** Null unless it was made by {@link #retryAfter}. */
    public @Nullable Duration delay() {
        return delay;
    }
}
