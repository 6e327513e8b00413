package dev.secondwind.config;

import org.jspecify.annotations.Nullable;

/** Pausing a consumer while nearly everything fails. */
public class BreakerProperties {

    /** Whether the consumer pauses during an outage, probes, and resumes by itself. */
    private @Nullable Boolean enabled;

    /** How many of the latest attempts are looked at. */
    private @Nullable Integer window;

    /** Share of them, above 0 and up to 1, that must have failed. */
    private @Nullable Double failureRate;

    /** Time between probes. */
    private @Nullable String probeInterval;

    public @Nullable Boolean getEnabled() {
        return enabled;
    }

    public void setEnabled(@Nullable Boolean enabled) {
        this.enabled = enabled;
    }

    public @Nullable Integer getWindow() {
        return window;
    }

    public void setWindow(@Nullable Integer window) {
        this.window = window;
    }

    public @Nullable Double getFailureRate() {
        return failureRate;
    }

    public void setFailureRate(@Nullable Double failureRate) {
        this.failureRate = failureRate;
    }

    public @Nullable String getProbeInterval() {
        return probeInterval;
    }

    public void setProbeInterval(@Nullable String probeInterval) {
        this.probeInterval = probeInterval;
    }
}
