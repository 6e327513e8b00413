package dev.secondwind;

import java.time.Instant;

/**
 * How one delivery ended.
 *
 * @param attempt which delivery it was, from 1; a replay starts again at 1
 * @param exception the failure's class name
 * @param message the start of the failure's message
 */
public record FailedAttempt(
        int attempt, Instant at, String application, String host, String exception, String message) {}
