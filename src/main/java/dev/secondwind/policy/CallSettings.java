package dev.secondwind.policy;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How the listener is called.
 *
 * @param attempts calls for each delivery, with {@code backOff} between them
 * @param retryBean the application's {@code RetryOperations} that makes those calls instead
 * @param timeout null if a call may take any time
 * @param breaker null if the consumer never pauses by itself
 */
public record CallSettings(
        int attempts,
        Duration backOff,
        @Nullable String retryBean,
        @Nullable Duration timeout,
        Breaker.@Nullable Limits breaker) {

    public boolean repeats() {
        return attempts > 1 || retryBean != null;
    }
}
