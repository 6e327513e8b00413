package dev.secondwind.config;

import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Everything under {@code secondwind.sender}.
 *
 * @param retries How often a blocking send is repeated after a transport failure, a nack or a timeout.
 * @param asyncRetries The same for an async send. A repeated message arrives after later ones.
 * @param timeout How long one try waits for its confirm, with a unit.
 * @param maxInFlight How many async sends may be unconfirmed at once. A further one waits for room, up to the timeout.
 */
public record SenderProperties(
        @DefaultValue("2") int retries,
        @DefaultValue("0") int asyncRetries,
        @DefaultValue("5s") String timeout,
        @DefaultValue("1000") int maxInFlight) {}
