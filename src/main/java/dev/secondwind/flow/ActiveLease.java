package dev.secondwind.flow;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Envelope;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Channels;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import dev.secondwind.queue.CoveredQueue;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.UUID;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * Makes one instance the active one for a queue, through a side queue with a single active consumer.
 *
 * <p>AMQP does not tell a consumer that it has become active, nor that it no longer is, as after a partition. So each
 * instance publishes a ping every second, and is active for a few seconds after one of its own has come back. It keeps
 * its latest ping unacked. A successor that gets that ping redelivered knows that the instance did not leave in good
 * order, and waits until its lease has run out.
 */
public final class ActiveLease {

    private static final Log log = LogFactory.getLog(ActiveLease.class);
    private static final Duration PING_INTERVAL = Duration.ofSeconds(1);
    private static final long LEASE_NANOS = Duration.ofSeconds(7).toNanos();
    private static final long REMINDER_NANOS = Duration.ofSeconds(30).toNanos();
    private static final int PREFETCH = 100;

    private final CoveredQueue queue;
    private final Broker broker;
    private final Destination destination;
    private final Runnable onChange;
    private final String idPrefix = UUID.randomUUID() + " ";
    private volatile @Nullable Candidacy candidacy;
    private @Nullable Object application;

    /** The ping that we last kept unacked. If it is the first to come after a lost connection, nobody was active since. */
    private @Nullable String kept;

    private volatile long remindAt;

    /** @param onChange hears when {@link #isHeld} changes, and must not block */
    public ActiveLease(CoveredQueue queue, Runnable onChange) {
        this.queue = queue;
        this.broker = queue.broker();
        this.destination = queue.route().activeConsumer();
        this.onChange = onChange;
    }

    /** Joins the instances that want to be active, until {@link #withdraw}. Does not block. */
    public synchronized void apply() {
        Object mine = new Object();
        application = mine;
        renew();
        Threads.repeatWhile(broker.scheduler(), PING_INTERVAL, () -> tick(mine));
    }

    /**
     * Nothing of the queue may be in hand any more. Blocks.
     *
     * @param idle whether no call is running, so that the next instance may take over at once
     */
    public void withdraw(boolean idle) {
        Candidacy last;
        synchronized (this) {
            application = null;
            last = candidacy;
            candidacy = null;
        }
        if (last != null) {
            last.handOver(idle);
        }
    }

    public boolean isHeld() {
        Candidacy current = candidacy;
        return current != null && current.held && System.nanoTime() - current.leaseEnd < 0;
    }

    /** Whether the broker has back all that an earlier consumer had, which has to come before any later message. Blocks. */
    public boolean isQueueFree() {
        try (AdminChannels admin = new AdminChannels(broker.factory())) {
            boolean free = !admin.hasConsumers(queue.name());
            long now = System.nanoTime();
            if (free || remindAt == 0) {
                remindAt = free ? 0 : now + REMINDER_NANOS;
            } else if (now - remindAt > 0) {
                remindAt = now + REMINDER_NANOS;
                log.warn("'%s' keeps order, so it is not consumed here while it has another consumer. Stop that one"
                        .formatted(queue.name()));
            }
            return free;
        } catch (AmqpException e) {
            log.debug("Could not count the consumers of '" + queue.name() + "'", e);
            return false;
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private synchronized boolean tick(Object mine) {
        Candidacy current = candidacy;
        if (application != mine || current == null) {
            return false;
        }
        long now = System.nanoTime();
        if (broker.publisher().isBlocked() && (!current.receiving || now - current.leaseEnd < 0)) {
            // An alarm stops the pings, and only consuming can end it.
            current.leaseEnd = now + LEASE_NANOS;
        } else if (current.receiving && now - current.leaseEnd > 0) {
            log.warn(
                    "The broker has not confirmed for %d s that this instance is the active one for '%s', so it steps back"
                            .formatted(Duration.ofNanos(LEASE_NANOS).toSeconds(), queue.name()));
            current.end();
        } else if (current.channel != null) {
            ping();
        }
        if (current.ended) {
            renew();
        }
        return true;
    }

    private void renew() {
        Candidacy next = new Candidacy();
        candidacy = next;
        broker.callbacks().execute(next::subscribe);
    }

    private void ping() {
        RawMessage ping = new RawMessage(
                new BasicProperties.Builder()
                        .messageId(idPrefix + System.nanoTime())
                        .build(),
                new byte[0]);
        broker.publisher().publish(new PublishRequest() {
            @Override
            public Destination destination() {
                return destination;
            }

            @Override
            public RawMessage content() {
                return ping;
            }

            @Override
            public void stored() {}

            @Override
            public boolean refused(Refusal refusal) {
                return false;
            }
        });
    }

    /** One subscription to the side queue. Its state changes under the lease's monitor. */
    private final class Candidacy {
        volatile @Nullable Channel channel;
        volatile boolean held;
        volatile long leaseEnd;
        boolean receiving;
        boolean ended;
        private boolean waits;
        private boolean keepsOwn;
        private long keptTag;

        void subscribe() {
            try {
                broker.topology().repairBeforeConsuming(destination.queue());
                Channel opened = AdminChannels.openOn(broker.factory());
                channel = opened;
                opened.addShutdownListener(signal -> broker.callbacks().execute(this::end));
                opened.basicQos(PREFETCH);
                opened.basicConsume(
                        destination.queue(),
                        false,
                        (tag, delivery) -> received(
                                opened,
                                delivery.getEnvelope(),
                                delivery.getProperties().getMessageId()),
                        tag -> end());
                ping();
                if (!equals(candidacy)) {
                    end();
                }
            } catch (IOException | RuntimeException e) {
                if (Channels.refusal(e) != null) {
                    queue.log().cannotConsume(e);
                }
                end();
            }
        }

        private void received(Channel from, Envelope envelope, @Nullable String id) throws IOException {
            long toAck = envelope.getDeliveryTag();
            synchronized (ActiveLease.this) {
                if (!equals(candidacy)) {
                    return;
                }
                if (!receiving) {
                    receiving = true;
                    leaseEnd = System.nanoTime() + LEASE_NANOS;
                    waits = envelope.isRedeliver() && !Objects.equals(id, kept);
                    Threads.after(broker.scheduler(), Duration.ofNanos(waits ? LEASE_NANOS : 0), this::hold);
                }
                boolean own = id != null && id.startsWith(idPrefix);
                if (own) {
                    long end = Long.parseLong(requireNonNull(id).substring(idPrefix.length())) + LEASE_NANOS;
                    // A lease that has run out stays so, as another instance may have been active since.
                    leaseEnd = end - leaseEnd > 0 && System.nanoTime() - leaseEnd < 0 ? end : leaseEnd;
                }
                if (own || !keepsOwn) {
                    keepsOwn = own;
                    kept = held || !waits ? id : null;
                    toAck = keptTag;
                    keptTag = envelope.getDeliveryTag();
                }
            }
            if (toAck > 0) {
                from.basicAck(toAck, false);
            }
        }

        private void hold() {
            synchronized (ActiveLease.this) {
                held = !ended;
            }
            if (isHeld()) {
                log.info("This instance is now the active one for '%s'".formatted(queue.name()));
                onChange.run();
            }
        }

        void end() {
            synchronized (ActiveLease.this) {
                ended = true;
                held = false;
            }
            onChange.run();
            Channel last = channel;
            if (last != null && last.isOpen()) {
                broker.callbacks().execute(() -> AdminChannels.abort(last));
            }
        }

        void handOver(boolean idle) {
            Channel last = channel;
            if (last == null) {
                return;
            }
            try {
                if (receiving && idle) {
                    last.basicAck(0, true);
                }
            } catch (IOException | RuntimeException e) {
                log.debug("The next instance for '" + queue.name() + "' waits until the lease has run out", e);
            }
            AdminChannels.abort(last);
            if (receiving) {
                // For a successor that cannot publish, as during an alarm.
                ping();
            }
        }
    }
}
