package dev.secondwind.topology;

import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Declaration.OfQueue;
import java.time.Duration;
import java.util.List;

/** One queue, with the delay as each message's own TTL. A short delay waits behind a longer one. */
record SingleQueue(Destination queue, Destination back) implements DelayStrategy {

    @Override
    public Destination destination(Duration delay) {
        return queue;
    }

    @Override
    public RawMessage stamp(RawMessage copy, Duration delay) {
        return new RawMessage(
                copy.properties()
                        .builder()
                        .expiration(Long.toString(delay.toMillis()))
                        .build(),
                copy.body());
    }

    @Override
    public List<Destination> queues() {
        return List.of(queue);
    }

    @Override
    public List<Declaration> declarations() {
        return List.of(new OfQueue(
                queue.queue(), Arguments.deadLettering(back.exchange(), back.routingKey()), Arguments.OF_A_DELAY));
    }
}
