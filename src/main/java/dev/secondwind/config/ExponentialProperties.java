package dev.secondwind.config;

import org.jspecify.annotations.Nullable;

/** Delays that grow by a factor, up to a maximum. */
public class ExponentialProperties {

    /** First delay. */
    private @Nullable String initial;

    /** Factor from one delay to the next. */
    private double multiplier = 2;

    /** Longest delay. */
    private @Nullable String maximum;

    /** Number of retries. */
    private @Nullable Integer retries;

    public @Nullable String getInitial() {
        return initial;
    }

    public void setInitial(@Nullable String initial) {
        this.initial = initial;
    }

    public double getMultiplier() {
        return multiplier;
    }

    public void setMultiplier(double multiplier) {
        this.multiplier = multiplier;
    }

    public @Nullable String getMaximum() {
        return maximum;
    }

    public void setMaximum(@Nullable String maximum) {
        this.maximum = maximum;
    }

    public @Nullable Integer getRetries() {
        return retries;
    }

    public void setRetries(@Nullable Integer retries) {
        this.retries = retries;
    }
}
