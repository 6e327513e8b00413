package dev.secondwind.ack;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.queue.CoveredQueue;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One real channel of a container: its deliveries, its ack gate, and whether it is about to close. */
public final class ConsumerChannel {

    /** Neither a container that stops nor the client's list of consumers tells anyone, so waits also look for themselves. */
    private static final Duration RECHECK = Duration.ofMillis(100);

    private final ContainerState container;
    private final Broker broker;
    private final Channel channel;
    private final AckGate<Delivery> gate;
    private final boolean transacted;
    private final Signal signal = new Signal();
    private final BrokerCancels cancels;

    /** The delivery that last reached the advice. */
    private volatile @Nullable Delivery latest;

    private volatile boolean revoked;
    private volatile boolean halted;

    /** @param channel the real channel: a cached one reopens unseen and would send stale tags */
    public ConsumerChannel(ContainerState container, Broker broker, Channel channel, boolean transacted) {
        this(container, broker, channel, transacted, new AckGate<>(channel, transacted, broker.acks()));
    }

    /** For a consumer that is given one message at a time, by someone who gets its acks in place of the broker. */
    public ConsumerChannel(
            ContainerState container, Broker broker, Channel channel, boolean transacted, AckGate.Sink acks) {
        this(container, broker, channel, transacted, new AckGate<>(acks, transacted, broker.acks()));
        gate.prefetch(1);
    }

    ConsumerChannel(
            ContainerState container, Broker broker, Channel channel, boolean transacted, AckGate<Delivery> gate) {
        this.container = container;
        this.broker = broker;
        this.channel = channel;
        this.transacted = transacted;
        this.gate = gate;
        this.cancels = new BrokerCancels(channel);
        channel.addShutdownListener(cause -> {
            gate.forget();
            signal.changed();
        });
    }

    public ContainerState container() {
        return container;
    }

    public Broker broker() {
        return broker;
    }

    /** The client's channel, on which nothing is gated. */
    public Channel raw() {
        return channel;
    }

    public AckGate<Delivery> gate() {
        return gate;
    }

    public BrokerCancels cancels() {
        return cancels;
    }

    public boolean isTransacted() {
        return transacted;
    }

    public Delivery arrived(long tag, CoveredQueue queue, ReceivedMessage received, Delivery.Arrival arrival) {
        return register(new Delivery(gate, tag, queue, received, arrival));
    }

    /** For a delivery whose failure is not ours to handle. The gate still has to know its tag. */
    public Delivery arrivedUncovered(long tag) {
        return register(new Delivery(gate, tag, null, null, null));
    }

    private Delivery register(Delivery delivery) {
        gate.arrived(delivery.tag(), delivery);
        signal.changed();
        return delivery;
    }

    /** The delivery of a message that reaches the advice, or null if the listener must not have it any more. */
    public @Nullable Delivery forListener(long tag) {
        Delivery open = gate.find(tag);
        if (open != null) {
            latest = open;
            return open;
        }
        // A listener may have acked the first part of a producer's batch by hand.
        Delivery last = latest;
        return last != null
                        && last.tag() == tag
                        && (!last.isCovered() || (last.wasCalled() && last.state() == Delivery.State.ACKED))
                        && channel.isOpen()
                ? last
                : null;
    }

    /** Whether the tag is of a message that a listener fetched by itself. */
    public boolean isForeign(long tag) {
        Delivery last = latest;
        return !gate.knows(tag) && (last == null || last.tag() != tag);
    }

    /** Returns the deliveries that this finishes. */
    public List<Delivery> ack(long tag, boolean multiple) {
        List<Delivery> finished = gate.ack(tag, multiple);
        finished.forEach(Delivery::acked);
        return finished;
    }

    /** The channel's transaction was rolled back, and the container's acks with it. */
    public void rolledBack() {
        gate.rolledBack().forEach(Delivery::ackRolledBack);
        gate.transactionEnded(false);
    }

    public void committed() {
        gate.transactionEnded(true);
    }

    /** Closes the channel in the background, which gives its messages back. The container then opens another. */
    public void abort() {
        revoke();
        Threads.detached("secondwind-close", () -> AdminChannels.abort(channel));
    }

    /** The broker has cancelled a consumer. It may have taken the messages back, and the channel closes next. */
    public void revoke() {
        revoked = true;
        signal.changed();
    }

    public boolean isRevoked() {
        return revoked;
    }

    /** An ordered delivery is left for the next consumer, so no later one may run on this channel. */
    public void halt() {
        halted = true;
    }

    public boolean isHalted() {
        return halted;
    }

    /** Whether it is too late to count a failure: the broker has the message back, or soon will. */
    public boolean isClosing() {
        if (!channel.isOpen() || !container.isActive()) {
            return true;
        }
        if (cancels.any()) {
            revoked = true;
        }
        return revoked;
    }

    /** Wakes whoever waits on this channel, to look again. */
    public void changed() {
        signal.changed();
    }

    /** False if the condition still holds at the limit, or the thread is interrupted. Its changes call {@link #changed}. */
    public boolean awaitWhile(BooleanSupplier condition, Duration limit) {
        return signal.awaitWhile(condition, limit, RECHECK);
    }

    /** Waits for the time to pass, and returns true at once if the channel is closing. */
    public boolean closesWithin(Duration time) {
        return awaitWhile(() -> !isClosing(), time);
    }
}
