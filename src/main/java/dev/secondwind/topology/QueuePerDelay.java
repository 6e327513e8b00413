package dev.secondwind.topology;

import static java.util.Objects.requireNonNull;

import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Declaration.OfQueue;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** One queue for each delay, with the delay as its TTL. Messages expire only at the head, and here that is always the next one due. */
record QueuePerDelay(Map<Duration, Destination> byDelay, Destination back) implements DelayStrategy {

    @Override
    public Destination destination(Duration delay) {
        return requireNonNull(byDelay.get(delay));
    }

    @Override
    public List<Destination> queues() {
        return List.copyOf(byDelay.values());
    }

    @Override
    public List<Declaration> declarations() {
        return byDelay.keySet().stream().<Declaration>map(this::declaration).toList();
    }

    OfQueue declaration(Duration delay) {
        Map<String, Object> arguments = Arguments.deadLettering(back.exchange(), back.routingKey());
        arguments.put(Arguments.TTL, delay.toMillis());
        return new OfQueue(destination(delay).queue(), arguments, Arguments.OF_A_DELAY);
    }
}
