package dev.secondwind.config;

import org.jspecify.annotations.Nullable;

/**
 * Calls that are repeated at once, on the consumer's thread, before a failure counts.
 *
 * @param attempts Calls for each delivery.
 * @param backOff Pause between those calls.
 * @param bean Name of a RetryOperations bean, of Spring or of Spring Retry, that makes the calls instead.
 */
public record InProcessProperties(
        @Nullable Integer attempts,
        @Nullable String backOff,
        @Nullable String bean) {}
