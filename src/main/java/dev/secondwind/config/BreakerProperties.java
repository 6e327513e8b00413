package dev.secondwind.config;

import org.jspecify.annotations.Nullable;

/**
 * Pausing a consumer while nearly everything fails.
 *
 * @param enabled Whether the consumer pauses during an outage, probes, and resumes by itself.
 * @param window How many of the latest attempts are looked at.
 * @param failureRate Share of them, above 0 and up to 1, that must have failed.
 * @param probeInterval Time between probes.
 */
public record BreakerProperties(
        @Nullable Boolean enabled,
        @Nullable Integer window,
        @Nullable Double failureRate,
        @Nullable String probeInterval) {}
