package dev.secondwind.send;

import dev.secondwind.config.PropertyChecks;
import dev.secondwind.config.SenderProperties;
import java.time.Duration;

/** The checked {@code secondwind.sender} properties. */
public record SenderSettings(int retries, int asyncRetries, Duration timeout, int maxInFlight) {

    public static SenderSettings of(SenderProperties typed) {
        return new SenderSettings(
                PropertyChecks.number("secondwind.sender.retries", typed.retries(), 0, 100),
                PropertyChecks.number("secondwind.sender.async-retries", typed.asyncRetries(), 0, 100),
                PropertyChecks.duration(
                        "secondwind.sender.timeout", typed.timeout(), Duration.ofMillis(10), Duration.ofSeconds(30)),
                PropertyChecks.number("secondwind.sender.max-in-flight", typed.maxInFlight(), 1, 1_000_000));
    }
}
