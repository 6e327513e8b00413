package dev.secondwind.publish;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Channel;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.RabbitUtils;

/**
 * Publishes without making the caller wait, and tells each parcel what the broker said.
 *
 * <p>It uses the factory's publishing connection, as an alarm blocks a connection that publishes, acks included. It
 * does not bound what it is given: prefetch bounds the consumers, and other callers bound themselves.
 */
public final class Publisher implements AutoCloseable {

    private static final Log log = LogFactory.getLog(Publisher.class);
    private static final long FIRST_PAUSE_MILLIS = 50;
    private static final long LONGEST_PAUSE_MILLIS = 5_000;

    private final ConnectionFactory factory;
    private final Consumer<String> repair;
    private final ScheduledExecutorService writer = Threads.single("secondwind-publisher");
    private final ScheduledExecutorService chores = Threads.single("secondwind-repair");
    private final Map<String, Lane> lanes = new ConcurrentHashMap<>();
    private final Set<Channel> channels = ConcurrentHashMap.newKeySet();

    private volatile @Nullable Connection connection;
    private volatile com.rabbitmq.client.@Nullable Connection physical;
    private volatile @Nullable String blockedBy;

    /** @param repair declares the named queue and its route again; it may block */
    public Publisher(ConnectionFactory factory, Consumer<String> repair) {
        this.factory = requireNonNullElse(factory.getPublisherConnectionFactory(), factory);
        this.repair = repair;
        Threads.every(
                chores, Duration.ofSeconds(5), () -> lanes.values().forEach(lane -> lane.patrol(blockedBy != null)));
    }

    public void publish(Parcel parcel) {
        lanes.computeIfAbsent(parcel.destination().queue(), queue -> new Lane(queue, this))
                .submit(parcel);
    }

    /** For each queue that messages are stuck in front of, why. */
    public Map<String, String> troubles() {
        Map<String, String> troubles = new TreeMap<>();
        String alarm = blockedBy;
        lanes.forEach((queue, lane) -> {
            Refusal trouble = lane.trouble();
            if (trouble != null) {
                troubles.put(queue, trouble.detail());
            } else if (alarm != null && lane.isFlowing()) {
                troubles.put(queue, "the broker blocks publishers: " + alarm);
            }
        });
        return troubles;
    }

    /** Whether waiting a moment is likely to get more messages stored. */
    public boolean isFlowing() {
        return blockedBy == null && lanes.values().stream().anyMatch(Lane::isFlowing);
    }

    /** Drops what is still unconfirmed, with no callback. */
    @Override
    public void close() {
        writer.shutdownNow();
        chores.shutdownNow();
        com.rabbitmq.client.Connection open = physical;
        if (open != null && blockedBy != null) {
            // The broker reads nothing from it, so an orderly close would wait out every timeout.
            Threads.detached("secondwind-abort", () -> open.abort(100));
        } else {
            Threads.detached("secondwind-close", () -> channels.forEach(Publisher::abort));
        }
        RabbitUtils.closeConnection(connection);
    }

    /** A channel of the client itself: Spring's cached ones reopen unseen, which would restart the confirm numbers. */
    Channel openChannel() throws IOException {
        com.rabbitmq.client.Connection open = physical;
        if (open == null || !open.isOpen()) {
            RabbitUtils.closeConnection(connection);
            Connection created = factory.createConnection();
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

    void write(Duration delay, Runnable task) {
        Threads.after(writer, delay, task);
    }

    void discard(Channel channel) {
        if (channel.isOpen()) {
            Threads.detached("secondwind-close", () -> abort(channel));
        }
    }

    /** Waits longer for each earlier pause, then repairs the named queue if there is one, then resumes. */
    void afterPause(int earlierPauses, @Nullable String missingQueue, Runnable resume) {
        long millis = Math.min(LONGEST_PAUSE_MILLIS, FIRST_PAUSE_MILLIS << Math.min(earlierPauses, 10));
        Threads.after(chores, Duration.ofMillis(millis), () -> {
            try {
                if (missingQueue != null) {
                    repair.accept(missingQueue);
                }
            } finally {
                resume.run();
            }
        });
    }

    private void blocked(String reason) {
        blockedBy = reason;
        log.warn("The broker blocks publishers (%s). Failed messages stay unacknowledged until the alarm clears"
                .formatted(reason));
    }

    private void unblocked() {
        // Confirms were not late while the broker read nothing.
        Threads.after(chores, Duration.ZERO, () -> {
            lanes.values().forEach(Lane::restartClock);
            blockedBy = null;
        });
    }

    private static void abort(Channel channel) {
        try {
            channel.abort();
        } catch (IOException e) {
            log.debug("Could not close a channel", e);
        }
    }
}
