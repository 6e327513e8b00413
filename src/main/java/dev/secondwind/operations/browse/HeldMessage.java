package dev.secondwind.operations.browse;

import dev.secondwind.envelope.StoredMessage;

/** A message that was delivered to a {@link QueueBrowser} and is not acked. */
public record HeldMessage(long tag, StoredMessage message) {}
