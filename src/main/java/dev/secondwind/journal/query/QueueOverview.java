package dev.secondwind.journal.query;

import dev.secondwind.DeadLetterOperations.QueueSummary;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * What the dead-letter operations know about queues, and the broker's counts do not tell. The journal asks them, so that
 * both give the same answer.
 *
 * @param queues this application's
 * @param paused for any queue on the journal's virtual host
 */
public record QueueOverview(Supplier<List<QueueSummary>> queues, Predicate<String> paused) {}
