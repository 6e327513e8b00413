package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Envelope;
import dev.secondwind.DeadLetter;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.support.DefaultMessagePropertiesConverter;
import org.springframework.amqp.rabbit.support.MessagePropertiesConverter;

/** Reads a dead letter, whether we, the broker or stock Spring parked it. */
public final class DeadLetters {

    private static final MessagePropertiesConverter CONVERTER = new DefaultMessagePropertiesConverter();

    private DeadLetters() {}

    /** @param queue the consumer's queue, for a message that does not name one */
    public static DeadLetter read(String queue, Raw stored, Instant now) {
        Raw raw = stored.unpacked();
        Map<String, Object> headers = raw.headers();
        List<Death> deaths = Death.of(headers);
        Death death = deaths.isEmpty() ? null : deaths.get(0);
        String named = text(headers, Headers.QUEUE);
        if (death != null
                && (!headers.containsKey(Headers.DLQ) || death.queue().equals(named))
                && !isSpringsLetter(headers)) {
            boolean retried = death.queue().equals(named);
            Message message = retried
                    ? message(raw, text(headers, Headers.EXCHANGE), text(headers, Headers.ROUTING_KEY))
                    : message(raw, death.exchange(), death.routingKey());
            return new DeadLetter(
                    death.queue(),
                    message,
                    "broker:" + death.reason(),
                    "",
                    "",
                    "",
                    "",
                    "",
                    requireNonNullElse(death.at(), now),
                    retried ? History.parse(text(headers, Headers.HISTORY)) : List.of());
        }
        return new DeadLetter(
                named.isEmpty() ? queue : named,
                message(raw, text(headers, Headers.ORIGINAL_EXCHANGE), text(headers, Headers.ORIGINAL_ROUTING_KEY)),
                text(headers, Headers.REASON),
                text(headers, Headers.EXCEPTION),
                text(headers, Headers.EXCEPTION_MESSAGE),
                text(headers, Headers.STACK_TRACE),
                text(headers, Headers.APPLICATION),
                text(headers, Headers.HOST),
                requireNonNullElse(History.instant(text(headers, Headers.FAILED_AT)), now),
                History.parse(text(headers, Headers.HISTORY)));
    }

    private static boolean isSpringsLetter(Map<String, Object> headers) {
        return headers.containsKey(Headers.EXCEPTION_MESSAGE) && !headers.containsKey(Headers.QUEUE);
    }

    private static Message message(Raw raw, String exchange, String routingKey) {
        Envelope envelope = new Envelope(0, false, exchange, routingKey);
        return new Message(raw.body().clone(), CONVERTER.toMessageProperties(raw.properties(), envelope, UTF_8.name()));
    }

    private static String text(Map<String, Object> headers, String name) {
        return requireNonNullElse(Headers.text(headers.get(name)), "");
    }
}
