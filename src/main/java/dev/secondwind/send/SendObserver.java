package dev.secondwind.send;

import dev.secondwind.SendException;
import dev.secondwind.envelope.BirthStamp;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Hears of outgoing messages, on the caller's thread or an I/O thread, so it must not block. */
public interface SendObserver {

    /** @param businessKey the header's value, of any type */
    record Sent(
            ConnectionFactory through,
            String id,
            String topic,
            String routingKey,
            @Nullable Object businessKey,
            BirthStamp birth) {}

    void confirmed(Sent message);

    /** A template is about to publish it, and does not tell us how that ends. */
    void handedOver(Sent message);

    void failed(Sent message, SendException failure);
}
