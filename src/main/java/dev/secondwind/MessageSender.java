package dev.secondwind;

import java.util.concurrent.CompletableFuture;

/**
 * Sends messages and reports what the broker said. It takes no part in any transaction.
 *
 * <p>A topic is an exchange. With the empty topic, the routing key names a queue. A payload goes through the
 * application's message converter, unless it is a {@code Message} already.
 */
public interface MessageSender {

    /** See {@link #send(OutgoingMessage)}. */
    default String send(String topic, String routingKey, Object payload) {
        return send(OutgoingMessage.of(topic, routingKey, payload));
    }

    /**
     * Returns the message's id once the broker has confirmed it. A transport failure, a nack or a timeout is retried at
     * once under the same id, so the message can arrive twice.
     *
     * @throws SendException if it was not confirmed
     */
    String send(OutgoingMessage message);

    /** See {@link #sendAsync(OutgoingMessage)}. */
    default CompletableFuture<String> sendAsync(String topic, String routingKey, Object payload) {
        return sendAsync(OutgoingMessage.of(topic, routingKey, payload));
    }

    /**
     * Sends without waiting for the confirm, and by default without retries. It blocks only while too many sends are in
     * flight. The future gives the id or a {@link SendException}; cancelling it does not call the message back.
     */
    CompletableFuture<String> sendAsync(OutgoingMessage message);

    /**
     * Converts the message now, and sends it as {@link #send} does once the current transaction has committed. A crash
     * between the commit and the confirm loses it. A failure after the commit is logged and fails the future, as does a
     * rollback. Never wait for the future inside the transaction.
     *
     * @throws SendException if the message cannot be converted or is invalid
     * @throws IllegalStateException if there is no transaction
     */
    CompletableFuture<String> sendAfterCommit(OutgoingMessage message);
}
