package dev.secondwind.envelope;

import java.util.function.Predicate;

/**
 * Where a consumer's messages belong.
 *
 * @param sibling tells the other queues that are known to share the dead-letter queue
 */
public record OwnQueues(String queue, String deadLetterQueue, Predicate<String> sibling) {}
