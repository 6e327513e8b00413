package dev.secondwind.config;

import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/** Everything under {@code secondwind.journal}. */
public class JournalProperties {

    /** Whether to record what happens to each message. The broker has to support streams. */
    private boolean enabled = false;

    /** How long events are kept, with a unit. When set, an existing journal has to match. */
    private @Nullable String retention;

    /** How much disk the journal takes on each node. When set, an existing journal has to match. */
    private @Nullable DataSize maxSize;

    public boolean isEnabled() {
        return enabled;
    }

    public void setEnabled(boolean enabled) {
        this.enabled = enabled;
    }

    public @Nullable String getRetention() {
        return retention;
    }

    public void setRetention(@Nullable String retention) {
        this.retention = retention;
    }

    public @Nullable DataSize getMaxSize() {
        return maxSize;
    }

    public void setMaxSize(@Nullable DataSize maxSize) {
        this.maxSize = maxSize;
    }
}
