package dev.secondwind.broker.admin;

import dev.secondwind.publish.DedicatedConnection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.util.Assert;

/**
 * The connection on which operators read and count, opened on first use. A broker answers one channel too many by
 * closing the whole connection, so it must not be the listeners'.
 */
public final class OperationsConnection {

    /** What all readers together may open beyond one channel each. */
    private static final int OPTIONAL_CHANNELS = 12;

    private final ConnectionFactory applications;
    private final AdminChannels.Shared shared = new AdminChannels.Shared(OPTIONAL_CHANNELS);
    private @Nullable DedicatedConnection own;
    private boolean stopped;

    public OperationsConnection(ConnectionFactory applications) {
        this.applications = applications;
    }

    public AdminChannels admin() {
        return new AdminChannels(factory().createConnection(), shared);
    }

    public synchronized void start() {
        stopped = false;
    }

    public synchronized CompletableFuture<Void> stop() {
        DedicatedConnection open = own;
        own = null;
        stopped = true;
        return open == null ? CompletableFuture.completedFuture(null) : open.close();
    }

    private synchronized ConnectionFactory factory() {
        Assert.state(!stopped, "The application has stopped");
        if (own == null) {
            own = new DedicatedConnection(applications, "secondwind-operations", List.of());
        }
        return own.factory();
    }
}
