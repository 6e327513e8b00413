package dev.secondwind.alert;

import java.time.Instant;

/**
 * The dead letters that one cause deleted from one queue.
 *
 * @param reason {@code expired} for a TTL, or {@code maxlen} for a length limit
 */
public record EvictionTotal(String reason, long count, Instant last) {}
