package dev.secondwind.alert;

import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.publish.Channels;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.time.Duration;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.RabbitUtils;

/** Keeps one of the {@link AlertQueues} consumed. */
final class ErrorQueue {

    private static final Log log = LogFactory.getLog(ErrorQueue.class);

    /** How long the alerts in hand may still take, once no container consumes their queue. */
    private static final Duration TIME_TO_FINISH = Duration.ofSeconds(10);

    /** How long the last alerts may take to arrive. */
    private static final Duration TIME_TO_ARRIVE = Duration.ofSeconds(1);

    private static final BackOff RECONNECT = BackOff.doubling(Duration.ofSeconds(1), Duration.ofSeconds(5));

    private final Broker broker;
    private final Route route;
    private final String name;
    private final Evictions evictions;
    private final Runnable onEnd;
    private final RateLimitedLog failures = new RateLimitedLog(log::warn);
    private volatile @Nullable Connection connection;
    private volatile @Nullable ErrorQueueConsumer consumer;
    private int failedConnects;
    private long nextTry = System.nanoTime();
    private @Nullable Long releasedAt;

    ErrorQueue(Broker broker, Route route, String name, Evictions evictions, Runnable onEnd) {
        this.onEnd = onEnd;
        this.name = name;
        this.broker = broker;
        this.route = route;
        this.evictions = evictions;
    }

    /** Starts consuming unless it is, and says whether it is now. Called from one thread. */
    boolean connect(HandlerInvoker handlers) {
        ErrorQueueConsumer current = consumer;
        if (current != null && current.isSound() && !current.isSilent()) {
            return true;
        }
        if (System.nanoTime() - nextTry < 0) {
            return false;
        }
        try {
            // Silence is no sign that anything is missing, and idle queues are silent all the time.
            boolean mayBeMissing = (current != null && !current.isSound()) || failedConnects > 0;
            close();
            if (mayBeMissing) {
                broker.topology().repair(name);
            }
            Connection opened = broker.factory().createConnection();
            connection = opened;
            current = new ErrorQueueConsumer(
                    Channels.open(opened.getDelegate()), broker, route, name, handlers, evictions, onEnd);
            consumer = current;
            current.start();
            failedConnects = 0;
            if (handlers.isStopped()) {
                // The stop came meanwhile. This consumer would hold alerts that nothing handles, even after a restart.
                close();
            }
        } catch (IOException | RuntimeException e) {
            nextTry = System.nanoTime() + RECONNECT.delay(failedConnects++).toNanos();
            // The listener containers already say so when the broker is down.
            if (e.getCause() instanceof ShutdownSignalException signal && !signal.isHardError()) {
                failures.log(
                        "failures to consume '" + name + "'",
                        () -> "Cannot consume '%s', so no handler hears of dead letters: %s"
                                .formatted(name, signal.getMessage()),
                        () -> "");
            }
        }
        return failedConnects == 0;
    }

    /** Called again and again after the release, until it says that it has closed. */
    boolean closeIfFinished() {
        ErrorQueueConsumer current = consumer;
        if (releasedAt == null) {
            releasedAt = System.nanoTime();
        }
        if (current != null
                && System.nanoTime() - releasedAt < (current.isIdle() ? TIME_TO_ARRIVE : TIME_TO_FINISH).toNanos()) {
            return false;
        }
        close();
        return true;
    }

    void awaitCopies(Duration limit) {
        ErrorQueueConsumer current = consumer;
        if (current != null) {
            current.awaitCopies(limit);
        }
    }

    void pause() {
        ErrorQueueConsumer current = consumer;
        if (current != null) {
            current.pause();
        }
    }

    void close() {
        ErrorQueueConsumer current = consumer;
        consumer = null;
        if (current != null) {
            current.flush();
            RabbitUtils.closeChannel(current.getChannel());
        }
        RabbitUtils.closeConnection(connection);
        connection = null;
    }
}
