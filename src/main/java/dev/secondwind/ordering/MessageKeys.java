package dev.secondwind.ordering;

import com.rabbitmq.client.Envelope;
import dev.secondwind.envelope.KeyLocation;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.ordering.sequence.FetchedMessage;
import dev.secondwind.ordering.sequence.KeyedMessage;
import dev.secondwind.queue.CoveredQueue;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Reads the key of each message of one queue. */
record MessageKeys(CoveredQueue queue, KeyLocation location) {

    /** Each blocked key is kept in memory. */
    private static final int MOST_CHARS = 512;

    /** @throws IllegalArgumentException saying why the key cannot be read */
    @Nullable
    String read(RawMessage message) {
        String key = location.read(message);
        Assert.isTrue(key == null || key.length() <= MOST_CHARS, "it is longer than " + MOST_CHARS + " characters");
        return key;
    }

    /** One whose key cannot be read goes on as if it had none, and is parked when its turn comes. */
    FetchedMessage fetched(Envelope envelope, RawMessage delivered, Runnable ack) {
        long now = System.currentTimeMillis();
        RawMessage raw = delivered;
        String replayOf = null;
        boolean worn = false;
        // Most messages come for the first time, and from their producer.
        if (envelope.isRedeliver() || delivered.hasOurHeaders()) {
            ReceivedMessage received = new ReceivedMessage(queue.ownQueues(), envelope, delivered, now);
            worn = queue.counts().isWorn(received.earlierDeliveries());
            replayOf = received.arrival() == ReceivedMessage.Arrival.REPLAY
                    ? delivered.properties().getMessageId()
                    : null;
            raw = received.raw().withoutDeliveryCount();
        }
        String key;
        try {
            key = read(raw);
        } catch (IllegalArgumentException unreadable) {
            key = null;
        }
        KeyedMessage message =
                new KeyedMessage(envelope.getExchange(), envelope.getRoutingKey(), envelope.isRedeliver(), raw);
        return new FetchedMessage(key, message, replayOf, worn, now, ack);
    }

    ReceivedMessage received(KeyedMessage message, long tag) {
        return new ReceivedMessage(
                queue.ownQueues(),
                new Envelope(tag, message.redelivered(), message.exchange(), message.routingKey()),
                message.raw(),
                System.currentTimeMillis());
    }
}
