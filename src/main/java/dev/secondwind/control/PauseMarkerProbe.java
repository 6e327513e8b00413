package dev.secondwind.control;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * Finds out whether a pause's marker exists with no permission on it: the broker returns a message that finds no queue.
 * One that is stored expires at once.
 */
final class PauseMarkerProbe implements PublishRequest {

    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final RawMessage EMPTY =
            new RawMessage(new BasicProperties.Builder().expiration("0").build(), new byte[0]);

    private final Destination marker;
    private volatile @Nullable Refusal refusal;
    private final CompletableFuture<Void> over = new CompletableFuture<>();

    private PauseMarkerProbe(String marker) {
        this.marker = Destination.queue(marker);
    }

    /** @throws AmqpException if the broker does not tell */
    static boolean exists(Broker broker, String marker) {
        PauseMarkerProbe probe = new PauseMarkerProbe(marker);
        broker.publisher().publish(probe);
        if (!Threads.await(probe.over, PATIENCE)) {
            probe.over.complete(null);
            throw new AmqpException("no confirm came from '" + marker + "'");
        }
        Refusal refusal = probe.refusal;
        if (refusal == null || refusal.kind() == Refusal.Kind.NACKED) {
            return true;
        }
        if (refusal.kind() == Refusal.Kind.UNROUTABLE) {
            return false;
        }
        throw new AmqpException(refusal.detail());
    }

    @Override
    public Destination destination() {
        return marker;
    }

    @Override
    public @Nullable RawMessage content() {
        return over.isDone() ? null : EMPTY;
    }

    @Override
    public void stored() {
        over.complete(null);
    }

    @Override
    public boolean refused(Refusal why) {
        refusal = why;
        over.complete(null);
        return false;
    }
}
