package dev.secondwind.policy;

import java.time.Duration;
import java.util.Locale;

/** What becomes of a delivery that failed. */
public sealed interface Decision {

    record Retry(Duration delay) implements Decision {}

    record Park(Reason reason) implements Decision {}

    record Discard() implements Decision {}

    /** Why a message was parked. The labels are stored in dead letters. */
    enum Reason {
        EXHAUSTED,
        FATAL,
        REJECTED,
        EXPIRED,
        OVERSIZED,
        CRASHED;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
