package dev.secondwind.send;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Address;
import dev.secondwind.publish.DedicatedConnection;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Publisher;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** One connection to one node, with its publisher. */
final class NodeConnection {

    private final DedicatedConnection connection;
    private final Publisher publisher;
    private volatile boolean connected;
    private volatile @Nullable String blockedBy;
    private volatile long lastAnswer = System.nanoTime();

    /** @param onConnect runs before anything is published on a new connection */
    NodeConnection(ConnectionFactory applications, List<Address> address, Runnable onConnect) {
        this.connection = new DedicatedConnection(applications, "secondwind-sender", address);
        ConnectionFactory factory = connection.factory();
        this.publisher = new Publisher(factory, queue -> {});
        requireNonNullElse(factory.getPublisherConnectionFactory(), factory).addConnectionListener(opened -> {
            if (opened != null) {
                blockedBy = null;
                opened.getDelegate().addBlockedListener(reason -> blockedBy = reason, () -> blockedBy = null);
                opened.getDelegate().addShutdownListener(signal -> blockedBy = null);
                onConnect.run();
                connected = true;
            }
        });
    }

    void publish(PublishRequest request) {
        publisher.publish(request);
    }

    /** Until then, nothing can have left. */
    boolean hasConnected() {
        return connected;
    }

    /** The broker's alarm, if there is one. */
    @Nullable
    String blockedBy() {
        return blockedBy;
    }

    void answered() {
        lastAnswer = System.nanoTime();
    }

    /** Whether the link itself seems dead, as opposed to one queue being slow or the broker pushing back. */
    boolean isSilentFor(Duration time) {
        return blockedBy == null && System.nanoTime() - lastAnswer >= time.toNanos();
    }

    CompletableFuture<Void> close() {
        publisher.close();
        return connection.close();
    }
}
