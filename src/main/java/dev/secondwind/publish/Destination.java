package dev.secondwind.publish;

/**
 * Where a message is published to.
 *
 * @param queue the queue that it is meant to reach; messages for one queue share a channel
 * @param mandatory whether the broker is to return what it cannot route
 */
public record Destination(String exchange, String routingKey, String queue, boolean mandatory) {

    public Destination(String exchange, String routingKey, String queue) {
        this(exchange, routingKey, queue, true);
    }

    /** Through the default exchange, which reaches that queue alone and always returns what it cannot route. */
    public static Destination queue(String name) {
        return new Destination("", name, name);
    }
}
