package dev.secondwind.config;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Everything under {@code secondwind.journal}.
 *
 * @param enabled Whether to record what happens to each message. The broker has to support streams.
 * @param retention How long events are kept, with a unit. When set, an existing journal has to match.
 * @param maxSize How much disk the journal takes on each node. When set, an existing journal has to match.
 */
public record JournalProperties(
        @DefaultValue("false") boolean enabled,
        @Nullable String retention,
        @Nullable DataSize maxSize) {}
