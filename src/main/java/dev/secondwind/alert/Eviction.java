package dev.secondwind.alert;

import dev.secondwind.broker.Broker;
import dev.secondwind.topology.PolicyExemption;

/**
 * The broker took one dead letter out of its dead-letter queue.
 *
 * @param queue the consumed queue, whose error queue got it
 * @param reason {@code expired} or {@code maxlen} if it is deleted; {@code delivery_limit} if it was put back
 */
public record Eviction(Broker broker, String queue, String deadLetterQueue, String reason) {

    public boolean isDeletion() {
        return !reason.equals("delivery_limit");
    }

    /** What deleted it, and how to stop that. */
    public String explanation() {
        return "%s. To exempt the queue from the broker's policies, run: %s"
                .formatted(
                        reason.equals("expired") ? "A message TTL ran out" : "The queue is over a length limit",
                        PolicyExemption.command(broker.factory().getVirtualHost(), deadLetterQueue));
    }
}
