package dev.secondwind.publish;

import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/**
 * Publishes without making the caller wait, and tells each request what the broker said.
 *
 * <p>It uses the factory's publishing connection, as an alarm blocks a connection that publishes, acks included. It
 * does not bound what it is given: prefetch bounds the consumers, and other callers bound themselves.
 */
public final class Publisher implements AutoCloseable {

    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(5);
    private static final BackOff AFTER_REFUSAL = BackOff.doubling(Duration.ofMillis(50), Duration.ofSeconds(5));

    private final Consumer<String> repair;
    private final ScheduledExecutorService writer = Threads.single("secondwind-publisher");
    private final ScheduledExecutorService repairs = Threads.single("secondwind-repair");
    private final Map<String, DestinationPublisher> byQueue = new ConcurrentHashMap<>();
    private final Set<Runnable> troubleListeners = ConcurrentHashMap.newKeySet();
    private final Signal changes = new Signal();
    private final ScheduledRun check = new ScheduledRun(repairs, this::checkChannels);
    private final DestinationPublisher.Owner owner = new AsOwner();
    private final PublisherConnection connection;

    /** @param repair declares the named queue and its route again; it may block */
    public Publisher(ConnectionFactory factory, Consumer<String> repair) {
        this.repair = repair;
        this.connection = new PublisherConnection(
                factory, () -> byQueue.values().forEach(DestinationPublisher::restartClock), changes);
    }

    public void publish(PublishRequest request) {
        String queue = request.destination().queue();
        DestinationPublisher destination = byQueue.get(queue);
        if (destination == null) {
            destination =
                    byQueue.computeIfAbsent(queue, key -> new DestinationPublisher(key, connection, owner, changes));
            check.within(CHECK_INTERVAL);
        }
        destination.submit(request);
    }

    /** The listener hears when messages get stuck in front of a queue. It must not block. Adding it again changes nothing. */
    public void onTrouble(Runnable listener) {
        troubleListeners.add(listener);
    }

    /** Gives up the queue's channel now, unless it is in use. Otherwise that takes a minute without use. */
    public void release(String queue) {
        DestinationPublisher destination = byQueue.get(queue);
        if (destination != null) {
            destination.retireIfIdle(Duration.ZERO);
        }
    }

    /** For each queue that messages are stuck in front of, why. */
    public Map<String, String> troubles() {
        Map<String, String> troubles = new TreeMap<>();
        String alarm = connection.blockedBy();
        byQueue.forEach((queue, destination) -> {
            Refusal trouble = destination.trouble();
            if (trouble != null) {
                troubles.put(queue, trouble.detail());
            } else if (alarm != null && destination.isFlowing()) {
                troubles.put(queue, "the broker blocks publishers: " + alarm);
            }
        });
        return troubles;
    }

    /** Whether an alarm keeps the broker from taking what we publish. */
    public boolean isBlocked() {
        return connection.blockedBy() != null;
    }

    /** Waits for as long as that is likely to get more messages stored. */
    public void awaitDrained(Duration limit) {
        changes.awaitWhile(this::isFlowing, limit);
    }

    /** Whether waiting a moment is likely to get more messages stored. */
    private boolean isFlowing() {
        return connection.blockedBy() == null && byQueue.values().stream().anyMatch(DestinationPublisher::isFlowing);
    }

    /** Drops what is still unconfirmed, with no callback. */
    @Override
    public void close() {
        writer.shutdownNow();
        repairs.shutdownNow();
        connection.close();
    }

    private void checkChannels() {
        byQueue.values().forEach(destination -> destination.checkChannel(connection.blockedBy() != null));
        if (!byQueue.isEmpty()) {
            check.within(CHECK_INTERVAL);
        }
    }

    private final class AsOwner implements DestinationPublisher.Owner {

        @Override
        public void write(Duration delay, Runnable task) {
            Threads.after(writer, delay, task);
        }

        @Override
        public void afterPause(int earlierPauses, @Nullable String missingQueue, Runnable resume) {
            Threads.after(repairs, AFTER_REFUSAL.delay(earlierPauses), () -> {
                try {
                    if (missingQueue != null) {
                        repair.accept(missingQueue);
                    }
                } finally {
                    resume.run();
                }
            });
        }

        @Override
        public void troubleBegan() {
            troubleListeners.forEach(Runnable::run);
        }

        @Override
        public void remove(String queue, DestinationPublisher retired) {
            byQueue.remove(queue, retired);
        }

        @Override
        public void publish(PublishRequest request) {
            Publisher.this.publish(request);
        }
    }
}
