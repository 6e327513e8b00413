package dev.secondwind;

import java.time.Instant;
import java.util.List;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;

/**
 * A message that was given up on, and why. The message itself stays in the dead-letter queue.
 *
 * @param queue the queue whose consumer failed
 * @param message the body as it was published, with its properties and its original exchange and routing key
 * @param reason {@code exhausted}, {@code fatal}, {@code rejected}, {@code expired}, {@code oversized},
 *     {@code crashed} or {@code operator}; or, where RabbitMQ gave up, {@code broker:} and its reason, as in {@code broker:maxlen}
 * @param exception the class name of the last failure; empty if the listener threw nothing
 * @param exceptionMessage its message, on one line
 * @param stackTrace its stack trace, with its causes
 * @param application the application that parked the message; empty if the broker did
 * @param host the host that parked the message; empty if the broker did
 * @param failedAt when it was parked
 * @param history how each attempt ended, oldest first; a long history keeps its first and its latest entries
 */
public record DeadLetter(
        String queue,
        Message message,
        String reason,
        String exception,
        String exceptionMessage,
        String stackTrace,
        String application,
        String host,
        Instant failedAt,
        List<FailedAttempt> history) {

    public DeadLetter {
        history = List.copyOf(history);
    }

    public byte[] body() {
        return message.getBody();
    }

    public MessageProperties properties() {
        return message.getMessageProperties();
    }
}
