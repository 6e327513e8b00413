package dev.secondwind.topology;

import dev.secondwind.envelope.DeliveryCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Declaration.OfBinding;
import dev.secondwind.topology.Declaration.OfExchange;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** An exchange of the delayed-message plugin, which keeps each copy on one node until it is due. */
record DelayedExchange(String name, String queue) implements DelayStrategy {

    static final String TYPE = "x-delayed-message";

    @Override
    public Destination destination(Duration delay) {
        // The plugin returns every mandatory message, though it has stored it.
        return new Destination(name, queue, name, false);
    }

    @Override
    public RawMessage stamp(RawMessage copy, Duration delay) {
        return DeliveryCopier.delayedByPlugin(copy, delay);
    }

    @Override
    public List<Destination> queues() {
        return List.of();
    }

    @Override
    public List<Declaration> declarations() {
        return List.of(
                new OfExchange(name, TYPE, Map.of("x-delayed-type", "direct")), new OfBinding(queue, name, queue));
    }
}
