package dev.secondwind.config;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Everything under {@code secondwind.webhook}.
 *
 * @param url Where alerts about dead letters are posted as JSON. Without it, none is. It is never logged.
 * @param authorization The value of the Authorization header, such as "Bearer TOKEN". It is never logged.
 * @param gather How long like failures gather before their first alert, with a unit.
 * @param interval The least time between two alerts about like failures, with a unit.
 * @param timeout How long one request may take, with a unit.
 * @param includeExceptionMessage Whether alerts carry an exception's message, which can quote the content of a message.
 */
public record WebhookProperties(
        @Nullable String url,
        @Nullable String authorization,
        @DefaultValue("10s") String gather,
        @DefaultValue("5m") String interval,
        @DefaultValue("10s") String timeout,
        boolean includeExceptionMessage) {

    /** Leaves out the URL and the authorization, which are secrets. */
    @Override
    public String toString() {
        return "WebhookProperties[gather=%s, interval=%s, timeout=%s]".formatted(gather, interval, timeout);
    }
}
