package dev.secondwind.topology;

import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import java.time.Duration;
import java.util.List;

/** A way to make a copy wait, and then come back to its queue. */
interface DelayStrategy {

    Destination destination(Duration delay);

    /** The copy with whatever tells the broker its delay. */
    default RawMessage stamp(RawMessage copy, Duration delay) {
        return copy;
    }

    /** The queues in which copies wait. */
    List<Destination> queues();

    /** Its queues or exchange. The route adds the bindings of named exchanges that lead to {@link #queues}. */
    List<Declaration> declarations();
}
