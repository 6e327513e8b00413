package dev.secondwind.topology;

import java.util.Map;
import java.util.Set;

/** Something that must exist in the broker. What exists already is never changed. */
public sealed interface Declaration {

    /** @param required the arguments that a queue which exists must have too; any others may differ */
    record OfQueue(String name, Map<String, Object> arguments, Set<String> required) implements Declaration {}

    /** A queue that is declared only when {@link Topology#repair} names it. */
    record OnDemand(OfQueue queue) implements Declaration {}

    record OfExchange(String name, String type, Map<String, Object> arguments) implements Declaration {
        public OfExchange(String name, String type) {
            this(name, type, Map.of());
        }
    }

    record OfBinding(String queue, String exchange, String key) implements Declaration {}
}
