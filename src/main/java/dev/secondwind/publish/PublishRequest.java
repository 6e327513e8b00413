package dev.secondwind.publish;

import dev.secondwind.envelope.RawMessage;
import org.jspecify.annotations.Nullable;

/** A message on its way to the broker. Its callbacks run on I/O threads, so they must not block. */
public interface PublishRequest {

    Destination destination();

    /** Asked before each try. Null withdraws the request, with no further callback. */
    @Nullable
    RawMessage content();

    /** The broker confirmed it and did not return it. */
    void stored();

    /** @return whether to try again, at a slowing pace */
    boolean refused(Refusal refusal);
}
