package dev.secondwind.consume;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Copier;
import dev.secondwind.publish.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;

/** One real channel of a container: its gate, and what a nack on it means. */
final class Line {

    private static final Duration DRAIN_LIMIT = Duration.ofSeconds(3);

    final Attachment attachment;
    final Broker broker;
    final Channel channel;
    final AckGate<Delivery> gate;
    final Copier copier;
    final boolean transacted;

    /** Copies that are on their way. */
    final Set<Handover> handovers = ConcurrentHashMap.newKeySet();

    /** The delivery that last reached the advice. */
    private volatile @Nullable Delivery latest;

    private boolean screenedOne;

    /** Set once an ordered delivery is left for the next consumer: no later one may run before it. */
    volatile boolean halted;

    /** Whether the transaction being rolled back has a known culprit, so that its other deliveries are blameless. */
    volatile boolean blamed;

    Line(Attachment attachment, Broker broker, Channel channel, boolean transacted) {
        this.attachment = attachment;
        this.broker = broker;
        this.channel = channel;
        this.transacted = transacted;
        this.gate = new AckGate<>(channel, transacted, broker.acks());
        this.copier = new Copier(
                attachment.instance(),
                broker.factory().getUsername(),
                channel.getConnection().getFrameMax());
        // A quorum queue can still deliver just after a cancel, and the client would close the connection over that.
        channel.setDefaultConsumer(new DefaultConsumer(channel) {
            @Override
            public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body) {
                long tag = envelope.getDeliveryTag();
                gate.arrived(tag, new Delivery(Line.this, tag, null, null));
                gate.reject(tag, true);
            }
        });
        Runnable callOff = broker.beforeClose(this::drain);
        Runnable uncount = broker.countHeld(queue ->
                (int) handovers.stream().filter(each -> each.isFrom(queue)).count());
        channel.addShutdownListener(signal -> {
            handovers.forEach(Handover::channelClosed);
            uncount.run();
            gate.forget();
            callOff.run();
        });
    }

    /** The delivery of a message that reaches the advice, or null if the listener must not have it any more. */
    @Nullable
    Delivery find(long tag) {
        Delivery open = gate.find(tag);
        if (open != null) {
            latest = open;
            return open;
        }
        // A listener may have acked the first part of a producer's batch by hand.
        Delivery last = latest;
        return last != null
                        && last.tag == tag
                        && (last.called || last.queue == null)
                        && !last.takenOver
                        && channel.isOpen()
                ? last
                : null;
    }

    /** Whether the tag is of a message that a listener fetched by itself. */
    boolean isForeign(long tag) {
        Delivery last = latest;
        return !gate.knows(tag) && (last == null || last.tag != tag);
    }

    /** True once, for the first delivery on the channel. */
    boolean takeFirst() {
        boolean first = !screenedOne;
        screenedOne = true;
        return first;
    }

    /** @param earlierToo whether that also undoes the work on the transaction's earlier deliveries, which then come again */
    void rollBack(List<Part> current, boolean earlierToo) throws IOException {
        channel.txRollback();
        gate.rolledBack();
        if (earlierToo && !attachment.isManual()) {
            Set<Delivery> own = current.stream().map(Part::delivery).collect(Collectors.toSet());
            gate.find(current.get(0).delivery().tag, true).stream()
                    .filter(earlier -> !own.contains(earlier))
                    .forEach(earlier -> gate.reject(earlier.tag, true));
        }
    }

    void committed() {
        blamed = false;
    }

    void ack(long tag, boolean multiple) {
        for (Delivery delivery : gate.ack(tag, multiple)) {
            if (delivery.queue != null && delivery.called) {
                delivery.queue.succeeded(delivery);
            }
        }
    }

    /** Every way of saying no to a message that the listener has had is a failed attempt. */
    void nack(long tag, boolean multiple, boolean requeue) {
        for (Delivery delivery : gate.find(tag, multiple)) {
            Throwable failure = delivery.failure;
            if (halted && delivery.queue != null && !delivery.called) {
                // The close gives it back behind the one that is held, where a requeue would put it ahead.
                gate.hold(delivery.tag);
            } else if (delivery.queue == null || !delivery.called || (transacted && blamed && failure == null)) {
                gate.reject(delivery.tag, requeue || (delivery.queue != null && (blamed || !delivery.called)));
            } else if (Thread.currentThread().equals(delivery.caller)) {
                delivery.nack = requeue;
                delivery.reserve();
            } else if (failure != null) {
                delivery.queue.fail(delivery, failure);
            } else if (transacted && !attachment.isManual()) {
                delivery.queue.fail(
                        delivery, new AmqpException("The transaction failed to commit, or was marked for rollback"));
            } else if (attachment.isManual() || !multiple || delivery.tag == tag) {
                delivery.queue.fail(delivery, nacked(requeue, null));
            } else {
                // It succeeded, and only shares the cumulative nack of a later one.
                ack(delivery.tag, false);
            }
        }
    }

    /** What a listener's nack stands for, given the exception that followed it, if any. */
    static Throwable nacked(boolean requeue, @Nullable Throwable thrown) {
        if (requeue) {
            return thrown != null ? thrown : new AmqpException("The listener nacked the message");
        }
        return new AmqpRejectAndDontRequeueException("The listener rejected the message", thrown);
    }

    /** Whether it is too late to count a failure: the broker has the message back, or soon will. */
    boolean isClosing() {
        return !channel.isOpen() || !attachment.isActive();
    }

    /** Gives copies on their way a moment, so that a clean shutdown makes no duplicates. */
    void drain() {
        Threads.waitWhile(
                () -> !handovers.isEmpty() && channel.isOpen(),
                broker.troubles().isEmpty() ? DRAIN_LIMIT : DRAIN_LIMIT.dividedBy(3));
        if (!transacted) {
            gate.flush(true);
        }
    }
}
