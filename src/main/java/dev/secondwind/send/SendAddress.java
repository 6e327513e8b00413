package dev.secondwind.send;

import dev.secondwind.SendException;
import dev.secondwind.SendException.Reason;
import dev.secondwind.envelope.SafeText;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** A message's identity and address, which every failure names. */
record SendAddress(ConnectionFactory through, String id, String topic, String routingKey) {

    SendException failure(Reason reason, String detail, int tries, @Nullable Throwable cause) {
        String verdict = switch (reason) {
            case UNKNOWN -> "may or may not have arrived";
            case NACKED -> "was refused";
            default -> "was not sent";
        };
        return new SendException(
                SafeText.line(
                        "Message %s to topic '%s' with key '%s' %s: %s"
                                .formatted(
                                        SafeText.line(id, 255),
                                        SafeText.line(topic, 255),
                                        SafeText.line(routingKey, 255),
                                        verdict,
                                        detail),
                        2_000),
                id,
                reason,
                tries,
                cause);
    }
}
