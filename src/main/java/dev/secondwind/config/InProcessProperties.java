package dev.secondwind.config;

import org.jspecify.annotations.Nullable;

/** Calls that are repeated at once, on the consumer's thread, before a failure counts. */
public class InProcessProperties {

    /** Calls for each delivery. */
    private @Nullable Integer attempts;

    /** Pause between those calls. */
    private @Nullable String backOff;

    /** Name of a RetryOperations bean, of Spring or of Spring Retry, that makes the calls instead. */
    private @Nullable String bean;

    public @Nullable Integer getAttempts() {
        return attempts;
    }

    public void setAttempts(@Nullable Integer attempts) {
        this.attempts = attempts;
    }

    public @Nullable String getBackOff() {
        return backOff;
    }

    public void setBackOff(@Nullable String backOff) {
        this.backOff = backOff;
    }

    public @Nullable String getBean() {
        return bean;
    }

    public void setBean(@Nullable String bean) {
        this.bean = bean;
    }
}
