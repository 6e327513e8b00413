package dev.secondwind.control;

import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.envelope.Received;
import dev.secondwind.envelope.Reissuer;
import dev.secondwind.policy.Decision;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Tells a replay job, on whichever instance it runs, how the messages that it sent ahead have fared here. */
public final class Canaries implements ConsumerObserver {

    public static final String TOPIC = "canaries";

    private final Buses buses;

    public Canaries(Buses buses) {
        this.buses = buses;
    }

    @Override
    public void succeeded(CoveredQueue queue, Received message, long nanos) {
        report(queue, message, null);
    }

    @Override
    public void failed(CoveredQueue queue, Received message, long nanos, Throwable failure, Decision decision) {
        report(queue, message, failure);
    }

    private void report(CoveredQueue queue, Received message, @Nullable Throwable failure) {
        String job = message.arrival() == Received.Arrival.REPLAY ? Reissuer.canaryOf(message.raw()) : null;
        if (job != null) {
            String exception = failure == null ? "" : failure.getClass().getName();
            buses.of(queue.broker()).send(TOPIC, new Note("verdict", Map.of("job", job, "exception", exception)));
        }
    }
}
