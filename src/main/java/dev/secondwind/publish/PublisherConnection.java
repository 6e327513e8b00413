package dev.secondwind.publish;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Channel;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.RabbitUtils;

/** The factory's publishing connection, and the channels that one publisher has on it. */
final class PublisherConnection {

    private static final Log log = LogFactory.getLog(PublisherConnection.class);

    private final ConnectionFactory factory;
    private final Runnable onUnblocked;
    private final Signal changes;
    private final Set<Channel> channels = ConcurrentHashMap.newKeySet();
    private volatile @Nullable Connection connection;
    private volatile com.rabbitmq.client.@Nullable Connection physical;
    private volatile @Nullable String blockedBy;

    /** @param changes told when an alarm begins */
    PublisherConnection(ConnectionFactory factory, Runnable onUnblocked, Signal changes) {
        this.factory = factory;
        this.onUnblocked = onUnblocked;
        this.changes = changes;
    }

    /** The broker's alarm, if there is one. */
    @Nullable
    String blockedBy() {
        return blockedBy;
    }

    /** A channel of the client itself: Spring's cached ones reopen unseen, which would restart the confirm numbers. */
    Channel openChannel() throws IOException {
        com.rabbitmq.client.Connection open = physical;
        if (open == null || !open.isOpen()) {
            RabbitUtils.closeConnection(connection);
            // Asked each time, as a refresh-scoped factory gets a new one.
            Connection created = requireNonNullElse(factory.getPublisherConnectionFactory(), factory)
                    .createConnection();
            connection = created;
            open = created.getDelegate();
            blockedBy = null;
            open.addBlockedListener(this::blocked, this::unblocked);
            open.addShutdownListener(signal -> blockedBy = null);
            physical = open;
        }
        Channel channel = Channels.open(open);
        channels.add(channel);
        channel.addShutdownListener(signal -> channels.remove(channel));
        channel.confirmSelect();
        return channel;
    }

    void discard(Channel channel) {
        if (channel.isOpen()) {
            Threads.detached("secondwind-close", () -> abort(channel));
        }
    }

    void close() {
        com.rabbitmq.client.Connection open = physical;
        if (open != null && blockedBy != null) {
            // The broker reads nothing from it, so an orderly close would wait out every timeout.
            Threads.detached("secondwind-abort", () -> open.abort(100));
        } else {
            Threads.detached("secondwind-close", () -> channels.forEach(PublisherConnection::abort));
        }
        RabbitUtils.closeConnection(connection);
    }

    private void blocked(String reason) {
        blockedBy = reason;
        changes.changed();
        log.warn("The broker blocks publishers (%s). Failed messages stay unacknowledged until the alarm clears"
                .formatted(reason));
    }

    private void unblocked() {
        // Confirms were not late while the broker read nothing. On another thread, this could overtake the next alarm.
        onUnblocked.run();
        blockedBy = null;
    }

    private static void abort(Channel channel) {
        try {
            channel.abort();
        } catch (IOException e) {
            log.debug("Could not close a channel", e);
        }
    }
}
