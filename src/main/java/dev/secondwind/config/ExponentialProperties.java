package dev.secondwind.config;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Delays that grow by a factor, up to a maximum.
 *
 * @param initial First delay.
 * @param multiplier Factor from one delay to the next.
 * @param maximum Longest delay.
 * @param retries Number of retries.
 */
public record ExponentialProperties(
        @Nullable String initial,
        @DefaultValue("2") double multiplier,
        @Nullable String maximum,
        @Nullable Integer retries) {}
