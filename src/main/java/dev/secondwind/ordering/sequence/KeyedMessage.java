package dev.secondwind.ordering.sequence;

import dev.secondwind.envelope.RawMessage;

/** A message of an {@code ordered-by} queue, as it was delivered or as its retry is to be. */
public record KeyedMessage(String exchange, String routingKey, boolean redelivered, RawMessage raw) {

    /** About what the properties take. Measuring them would cost as much as writing them. */
    private static final int PROPERTY_BYTES = 400;

    int bytes() {
        return raw.body().length + PROPERTY_BYTES;
    }
}
