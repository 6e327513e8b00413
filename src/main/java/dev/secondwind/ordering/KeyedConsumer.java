package dev.secondwind.ordering;

import static java.util.Objects.requireNonNull;

import dev.secondwind.ack.AckGate;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.flow.ConsumeRequest;
import dev.secondwind.ordering.sequence.KeyTurn;
import dev.secondwind.ordering.sequence.KeyTurn.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One of the container's consumers on an {@code ordered-by} queue. It has no subscription in the broker. It is given one
 * message at a time under a delivery tag of its own, and the ack for that tag ends the key's turn. So the listener, its
 * advice and its transactions work as they do on any queue.
 */
public final class KeyedConsumer implements AckGate.Sink {

    /** Where the turns come from. None of these blocks. */
    interface Owner {
        void joined(KeyedConsumer consumer, ConsumeRequest request);

        /** @param free whether the consumer can take the next turn */
        void ended(KeyedConsumer consumer, KeyedCall call, Outcome outcome, boolean free);

        void freed(KeyedConsumer consumer);

        void cancelled(KeyedConsumer consumer);

        void left(KeyedConsumer consumer);
    }

    private static final Outcome AGAIN = new Outcome.Again();

    /** As long as Spring's containers wait for a listener at shutdown. */
    static final Duration ASYNC_LIMIT = Duration.ofSeconds(5);

    private final Owner owner;
    private final MessageKeys keys;
    private final boolean holds;
    private final ConsumeRequest request;
    private final String tag;

    /** A direct container runs its listener on the thread that delivers. */
    private final Executor deliverer;

    private @Nullable ConsumerChannel channel;
    private long lastTag;
    private @Nullable KeyedCall call;
    private @Nullable Delivery delivery;

    /** Known, and waiting for the listener to return or for the commit. */
    private @Nullable Outcome outcome;

    private boolean uncommitted;

    /** Whether the turn has ended, by a timeout, with the listener still running. */
    private boolean stuck;

    private boolean closed;

    KeyedConsumer(Owner owner, MessageKeys keys, boolean holds, ConsumeRequest request, boolean direct) {
        this.owner = owner;
        this.keys = keys;
        this.holds = holds;
        this.request = request;
        this.tag = request.tag().isEmpty() ? "ctag-" + UUID.randomUUID() : request.tag();
        this.deliverer = direct ? Threads.single("secondwind-key") : Runnable::run;
    }

    /** @param gated the container's channel, whose gate sends its acks here */
    public String open(ConsumerChannel gated) {
        synchronized (this) {
            channel = gated;
        }
        request.consumer().handleConsumeOk(tag);
        owner.joined(this, request);
        gated.raw().addShutdownListener(signal -> {
            owner.cancelled(this);
            // The client tells only real consumers.
            Threads.detached("secondwind-consumer", () -> {
                synchronized (this) {
                    closed = true;
                }
                report();
                owner.left(this);
                request.consumer().handleShutdownSignal(tag, signal);
            });
        });
        return tag;
    }

    /** The container cancels it. */
    public void close() {
        owner.cancelled(this);
        Threads.detached(
                "secondwind-consumer",
                () -> deliverer.execute(() -> request.consumer().handleCancelOk(tag)));
    }

    /** Before the container closes the channel. An async call that is cut off would run beside its key's next one. */
    public void awaitAsyncCall() {
        owner.cancelled(this);
        ConsumerChannel gated = requireNonNull(channel);
        gated.awaitWhile(() -> gated.raw().isOpen() && isInAsyncCall(), ASYNC_LIMIT);
    }

    synchronized boolean isInAsyncCall() {
        return call != null
                && delivery != null
                && delivery.wasCalled()
                && delivery.caller() == null
                && delivery.isOpen();
    }

    /** Closes the channel, as the broker does when it takes a message back. The container then starts another consumer. */
    synchronized void abort() {
        requireNonNull(channel).abort();
    }

    /** Keeps a call of a session that is over from being repeated in process, or from occupying this consumer for ever. */
    synchronized void abortCall() {
        if (call != null) {
            abort();
        }
    }

    void deliver(KeyedSession session, KeyTurn turn) {
        KeyedCall next = new KeyedCall(session, turn, keys, holds, this::report);
        ReceivedMessage received;
        boolean late;
        synchronized (this) {
            received = keys.received(turn.message(), ++lastTag);
            call = next;
            delivery = requireNonNull(channel)
                    .arrived(lastTag, keys.queue(), received, new Delivery.Arrival(next, lastTag, false));
            late = closed;
        }
        if (late) {
            report();
            return;
        }
        deliverer.execute(() -> {
            try {
                request.consumer()
                        .handleDelivery(
                                tag,
                                received.listenersEnvelope(),
                                received.listenersProperties(),
                                received.raw().body());
            } catch (IOException | RuntimeException e) {
                // As the client does when a consumer throws.
                requireNonNull(channel).abort();
            }
        });
    }

    @Override
    public void ack(long deliveryTag, boolean multiple) {
        settle(deliveryTag, true);
    }

    @Override
    public void reject(long deliveryTag, boolean requeue) {
        settle(deliveryTag, false);
    }

    private void settle(long deliveryTag, boolean acked) {
        synchronized (this) {
            if (call == null || deliveryTag != lastTag) {
                return;
            }
            outcome = acked ? call.outcome() : AGAIN;
            uncommitted = requireNonNull(channel).isTransacted();
        }
        report();
    }

    @Override
    public void transactionEnded(boolean committed) {
        synchronized (this) {
            if (!uncommitted) {
                return;
            }
            uncommitted = false;
            outcome = committed ? outcome : AGAIN;
        }
        report();
    }

    /** Tells the owner whatever can be told by now. A key's next message must not begin while its listener still runs. */
    private void report() {
        KeyedCall ended = null;
        Outcome result = AGAIN;
        boolean inListener;
        synchronized (this) {
            inListener = delivery != null && delivery.caller() != null;
            Outcome known = uncommitted ? null : outcome;
            if (call != null && (known != null || closed)) {
                result = known == null ? AGAIN : known;
                // Only a timeout gives up on a call that is still running.
                if (inListener && !requireNonNull(delivery).isReleased()) {
                    return;
                }
                ended = call;
                call = null;
                outcome = null;
                stuck = inListener;
            } else if (stuck && !inListener) {
                stuck = false;
            } else {
                return;
            }
        }
        if (ended != null) {
            owner.ended(this, ended, result, !inListener);
        } else {
            owner.freed(this);
        }
    }
}
