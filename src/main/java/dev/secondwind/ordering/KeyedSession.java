package dev.secondwind.ordering;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.DeliveryCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.flow.ConsumeRequest;
import dev.secondwind.ordering.sequence.FetchedMessage;
import dev.secondwind.ordering.sequence.KeyedMessage;
import dev.secondwind.ordering.sequence.SequenceLimits;
import dev.secondwind.ordering.sequence.Sequencer;
import dev.secondwind.ordering.sequence.SideQueue;
import dev.secondwind.ordering.sequence.SideQueues;
import dev.secondwind.ordering.sequence.WaitingBatch;
import dev.secondwind.publish.Channels;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.DeliveryCounts;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/**
 * One unbroken time of consuming an {@code ordered-by} queue. It reads the backlog, then the near queue, and only then
 * takes from the queue itself. Any doubt ends it: the broker then has everything back in order, and the next session
 * learns afresh.
 *
 * <p>The queue's consumer is never cancelled, and nothing is rejected, as either would change the order of what comes back.
 */
final class KeyedSession implements SideQueues {

    private static final Log log = LogFactory.getLog(KeyedSession.class);
    private static final Duration MARKER_PATIENCE = Duration.ofSeconds(10);

    /** What the session needs from whoever runs it. */
    interface Owner {
        /** Runs the change under the sequencing's lock, and then gives out the turns that it allows. */
        void change(Runnable change);

        /** Runs the task on the one thread that opens and closes sessions. */
        void control(Runnable task);

        void fetched(FetchedMessage message);

        void blocked(KeyedMessage message);
    }

    private final long id = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    private final long began = System.nanoTime();
    private final CoveredQueue queue;
    private final Broker broker;
    private final MessageKeys keys;
    private final ConsumeRequest request;
    private final SequenceLimits limits;
    private final Owner owner;
    private final Sequencer sequencer;
    private volatile @Nullable SessionChannel main;
    private volatile @Nullable SessionChannel side;
    private @Nullable String backlogConsumer;
    private boolean backlogRead;
    private boolean stopping;
    private boolean markerStored;
    private long markerSent;
    private boolean missedAQueue;
    private volatile boolean learned;
    private volatile boolean over;

    KeyedSession(MessageKeys keys, ConsumeRequest request, int window, Owner owner) {
        this.queue = keys.queue();
        this.broker = queue.broker();
        this.keys = keys;
        this.request = request;
        this.limits = SequenceLimits.of(window);
        this.owner = owner;
        this.sequencer = new Sequencer(this, limits, id, System::currentTimeMillis, owner::blocked);
    }

    Sequencer sequencer() {
        return sequencer;
    }

    boolean hasLearned() {
        return learned;
    }

    boolean lasted(Duration time) {
        return System.nanoTime() - began > time.toNanos();
    }

    boolean isOver() {
        return over;
    }

    /** On the control thread. */
    void open() {
        attempt(() -> {
            broker.topology().repairBeforeConsuming(destination(SideQueue.KEYS).queue());
            SessionChannel opened = new SessionChannel(broker, limits.backlogWindow(), null, this::end);
            side = opened;
            opened.afterCancels(receiver(SideQueue.BACKLOG));
            opened.consume(
                    destination(SideQueue.KEYS).queue(), limits.nearWindow(), false, null, receiver(SideQueue.KEYS));
            consumeBacklog(true);
            owner.change(this::publishMarker);
        });
    }

    /** To be called a few times a second, under the sequencing's lock. */
    void tick() {
        sequencer.tick();
        // A purge or a policy can remove a marker, or move it to the other queue.
        if (!learned && markerStored && System.nanoTime() - markerSent > MARKER_PATIENCE.toNanos()) {
            publishMarker();
        }
    }

    private void publishMarker() {
        markerStored = false;
        markerSent = System.nanoTime();
        publish(
                destination(backlogRead ? SideQueue.KEYS : SideQueue.BACKLOG),
                () -> BatchFormat.marker(id),
                () -> markerStored = true);
    }

    /** Whether it ended because a queue does not exist. */
    boolean missedAQueue() {
        return missedAQueue;
    }

    /** Nothing more is published, acked or called for it. Does not block. */
    void end(String why) {
        if (!over) {
            over = true;
            log.debug("The session on '%s' ends, as %s".formatted(queue.name(), why));
            // Not on the control thread, which may be waiting on a dead link.
            Threads.detached("secondwind-close", this::closeChannels);
        }
    }

    /** Begins a clean stop, under the sequencing's lock. What arrives from the queue after this goes back untouched. */
    void checkpoint() {
        stopping = true;
        sequencer.checkpoint();
    }

    /** Under the same lock, as a batch that is published after the check would be repeated by its originals. */
    boolean endIfConfirmed() {
        if (sequencer.isConfirmed()) {
            over = true;
        }
        return over;
    }

    /** On the control thread. */
    void close() {
        over = true;
        channels().forEach(SessionChannel::settleAcks);
        closeChannels();
    }

    private void closeChannels() {
        channels().forEach(SessionChannel::close);
    }

    private Stream<SessionChannel> channels() {
        return Stream.concat(Stream.ofNullable(main), Stream.ofNullable(side));
    }

    @Override
    public void publish(WaitingBatch batch, SideQueue to, Runnable stored) {
        publish(destination(to), SingletonSupplier.of(() -> BatchFormat.write(batch)), stored);
    }

    @Override
    public void readBacklog(boolean on) {
        owner.control(() -> attempt(() -> consumeBacklog(on)));
    }

    private void consumeBacklog(boolean on) throws IOException {
        SessionChannel channel = requireNonNull(side);
        if (on) {
            backlogConsumer = channel.consume(
                    destination(SideQueue.BACKLOG).queue(),
                    limits.backlogWindow(),
                    false,
                    null,
                    receiver(SideQueue.BACKLOG));
        } else {
            channel.cancel(requireNonNull(backlogConsumer));
        }
    }

    private SessionChannel.Receiver receiver(SideQueue from) {
        return (envelope, message, ack) -> {
            Long marker = BatchFormat.markerOf(message);
            if (marker != null) {
                ack.run();
                if (marker == id) {
                    markerArrived(from);
                }
                return;
            }
            ReceivedMessage received = new ReceivedMessage(queue.ownQueues(), envelope, message, 0);
            WaitingBatch batch = BatchFormat.read(message, (int) received.earlierDeliveries());
            if (batch == null) {
                log.error("'%s' holds a message that the starter did not write there, so it goes to '%s'"
                        .formatted(
                                destination(from).queue(),
                                queue.route().deadLetters().queue()));
                publish(queue.route().deadLetters(), () -> DeliveryCopier.sendable(message), ack);
                return;
            }
            if (received.wasDropped()) {
                queue.log()
                        .waitingKeysOverflow(
                                destination(SideQueue.KEYS).queue(),
                                destination(SideQueue.BACKLOG).queue());
            }
            // The broker deletes a message that comes round to a queue for the second time.
            boolean worn = received.wasDeadLettered() || received.earlierDeliveries() >= DeliveryCounts.ONE_AT_A_TIME;
            change(() -> sequencer.batchArrived(batch, from, worn, ack));
        };
    }

    /** The near queue's marker follows the backlog's, as the broker moves to the one what it takes out of the other. */
    private void markerArrived(SideQueue from) {
        change(() -> {
            if (!backlogRead && from == SideQueue.BACKLOG) {
                backlogRead = true;
                publishMarker();
            } else if (backlogRead && from == SideQueue.KEYS && !learned) {
                learned = true;
                sequencer.learned();
                owner.control(() -> attempt(this::consumeQueue));
            }
        });
    }

    private void consumeQueue() throws IOException {
        SessionChannel opened = new SessionChannel(broker, limits.window(), side, this::end);
        main = opened;
        opened.consume(
                queue.name(), limits.window(), request.exclusive(), request.arguments(), (envelope, message, ack) -> {
                    FetchedMessage fetched = keys.fetched(envelope, message, ack);
                    change(() -> {
                        if (!stopping) {
                            owner.fetched(fetched);
                            sequencer.fetched(fetched);
                        }
                    });
                });
    }

    private void publish(Destination destination, Supplier<RawMessage> content, Runnable stored) {
        broker.publisher().publish(new PublishRequest() {
            @Override
            public Destination destination() {
                return destination;
            }

            @Override
            public @Nullable RawMessage content() {
                return over ? null : content.get();
            }

            @Override
            public void stored() {
                // Off the connection's thread, which must not wait for a container to take a message.
                Threads.after(broker.acks(), broker.topology().untilDurable(destination.queue()), () -> change(stored));
            }

            @Override
            public boolean refused(Refusal refusal) {
                return !over;
            }
        });
    }

    private void change(Runnable change) {
        owner.change(() -> {
            if (!over) {
                change.run();
            }
        });
    }

    private Destination destination(SideQueue which) {
        return which == SideQueue.KEYS
                ? queue.route().waitingKeys()
                : queue.route().keyBacklog();
    }

    private interface BrokerStep {
        void run() throws IOException;
    }

    private void attempt(BrokerStep step) {
        try {
            if (!over) {
                step.run();
            }
        } catch (IOException | RuntimeException e) {
            AMQP.Channel.Close refusal = Channels.refusal(e);
            missedAQueue = refusal != null && refusal.getReplyCode() == AMQP.NOT_FOUND;
            if (!over || refusal != null) {
                queue.log().cannotConsume(e);
            }
            end("the broker refused");
        }
        if (over) {
            closeChannels();
        }
    }
}
