package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Envelope;
import dev.secondwind.DeadLetter;
import java.time.Instant;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.support.DefaultMessagePropertiesConverter;
import org.springframework.amqp.rabbit.support.MessagePropertiesConverter;

/** Gives handlers a dead letter as {@link StoredMessage} reads it. */
public final class DeadLetterMapper {

    private static final MessagePropertiesConverter CONVERTER = new DefaultMessagePropertiesConverter();

    private DeadLetterMapper() {}

    /** @param queue the consumer's queue, for a message that does not name one */
    public static DeadLetter read(String queue, RawMessage stored, Instant now) {
        StoredMessage letter = new StoredMessage(stored, queue);
        return new DeadLetter(
                requireNonNullElse(letter.owner(), queue),
                message(letter.raw(), letter.exchange(), letter.routingKey()),
                letter.reason(),
                letter.exception(),
                letter.exceptionMessage(),
                letter.stackTrace(),
                letter.application(),
                letter.host(),
                requireNonNullElse(letter.parkedAt(), now),
                letter.history());
    }

    private static Message message(RawMessage raw, String exchange, String routingKey) {
        Envelope envelope = new Envelope(0, false, exchange, routingKey);
        return new Message(raw.body().clone(), CONVERTER.toMessageProperties(raw.properties(), envelope, UTF_8.name()));
    }
}
