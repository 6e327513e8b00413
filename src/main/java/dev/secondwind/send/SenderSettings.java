package dev.secondwind.send;

import dev.secondwind.config.Checked;
import dev.secondwind.config.SenderProperties;
import java.time.Duration;

/** The checked {@code secondwind.sender} properties. */
public record SenderSettings(int retries, int asyncRetries, Duration timeout, int maxInFlight) {

    public static SenderSettings of(SenderProperties typed) {
        return new SenderSettings(
                Checked.number("secondwind.sender.retries", typed.getRetries(), 0, 100),
                Checked.number("secondwind.sender.async-retries", typed.getAsyncRetries(), 0, 100),
                Checked.duration(
                        "secondwind.sender.timeout", typed.getTimeout(), Duration.ofMillis(10), Duration.ofSeconds(30)),
                Checked.number("secondwind.sender.max-in-flight", typed.getMaxInFlight(), 1, 1_000_000));
    }
}
