package dev.secondwind.config;

import org.jspecify.annotations.Nullable;

/** Everything under {@code secondwind.webhook}. */
public class WebhookProperties {

    /** Where alerts about dead letters are posted as JSON. Without it, none is. It is never logged. */
    private @Nullable String url;

    /** The value of the Authorization header, such as "Bearer TOKEN". It is never logged. */
    private @Nullable String authorization;

    /** How long like failures gather before their first alert, with a unit. */
    private String gather = "10s";

    /** The least time between two alerts about like failures, with a unit. */
    private String interval = "5m";

    /** How long one request may take, with a unit. */
    private String timeout = "10s";

    /** Whether alerts carry an exception's message, which can quote the content of a message. */
    private boolean includeExceptionMessage;

    public @Nullable String getUrl() {
        return url;
    }

    public void setUrl(@Nullable String url) {
        this.url = url;
    }

    public @Nullable String getAuthorization() {
        return authorization;
    }

    public void setAuthorization(@Nullable String authorization) {
        this.authorization = authorization;
    }

    public String getGather() {
        return gather;
    }

    public void setGather(String gather) {
        this.gather = gather;
    }

    public String getInterval() {
        return interval;
    }

    public void setInterval(String interval) {
        this.interval = interval;
    }

    public String getTimeout() {
        return timeout;
    }

    public void setTimeout(String timeout) {
        this.timeout = timeout;
    }

    public boolean isIncludeExceptionMessage() {
        return includeExceptionMessage;
    }

    public void setIncludeExceptionMessage(boolean includeExceptionMessage) {
        this.includeExceptionMessage = includeExceptionMessage;
    }
}
