package dev.secondwind.operations;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.control.Wire;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Stored;
import dev.secondwind.publish.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * One pass over the messages that are in a queue now. They stay unacked, and so in the broker, until they are removed or
 * the pass ends. Used by one thread.
 *
 * <p>A consumer can hold only so many messages, so they come in batches, each through a consumer of its own. Each also
 * has its own channel, as only closing those in turn gives the messages back in their order.
 */
final class Reading implements AutoCloseable {

    private static final int BATCH_BYTES = 12 << 20;
    private static final int FIRST_BATCH = 8;
    private static final int MOST_CHANNELS = 300;
    private static final int MOST_TO_KEEP_IN_ORDER = 100_000;
    private static final Duration RETURN_LIMIT = Duration.ofMillis(200);
    private static final Duration STALL_LIMIT = Duration.ofSeconds(60);

    /** The broker took the messages back: it has a consumer timeout, or the link or the queue is gone. */
    static final class Lost extends AmqpException {
        private static final long serialVersionUID = 1;

        Lost(String queue, @Nullable Object why) {
            super("The broker ended the reading of '%s' (%s). What was not finished is still there"
                    .formatted(queue, why));
        }
    }

    record Held(long tag, Stored message) {}

    private final Wire wire;
    private final String queue;
    private final int mostInBatch;
    private final Duration quiet;
    private final long total;
    private final List<Channel> channels = new ArrayList<>();
    private @Nullable Batch current;
    private @Nullable Batch coming;
    private @Nullable Channel ackedSingly;
    private long mostLooks;
    private final AtomicLong read = new AtomicLong();
    private final AtomicLong removed = new AtomicLong();

    /** @param quiet how long the queue must be empty before we believe that someone else took the rest */
    Reading(Wire wire, String queue, int mostInBatch, Duration quiet) {
        this.wire = wire;
        this.queue = queue;
        this.mostInBatch = mostInBatch;
        this.quiet = quiet;
        this.total = count();
    }

    long total() {
        return total;
    }

    long read() {
        return read.get();
    }

    /** The most that any message so far had been looked at before. */
    long mostLooks() {
        return mostLooks;
    }

    long left() {
        return total - removed.get();
    }

    /** The next messages, valid until the next call, or null at the end. Those after them are on their way. */
    @Nullable
    Batch next() {
        // The channel keeps its consumer until the pass ends, and would keep the messages with it.
        if (current != null) {
            current.messages.clear();
        }
        Batch batch = read() == 0 && channels.isEmpty() ? ask(FIRST_BATCH) : coming;
        current = batch;
        coming = null;
        if (batch == null) {
            return null;
        }
        boolean full = batch.await();
        read.addAndGet(batch.messages.size());
        batch.messages.forEach(
                held -> mostLooks = Math.max(mostLooks, held.message().looks()));
        if (full) {
            long bytes = 0;
            int sampled = 0;
            for (int i = 0; i < batch.size; i += 1 + batch.size / 64, sampled++) {
                bytes += batch.messages.get(i).message().bytes();
            }
            coming = ask((int) Math.min(8L * batch.size, Math.max(1, BATCH_BYTES / (bytes / sampled))));
        }
        return batch;
    }

    /** After a pass that ends early, the broker may put what was read behind the rest. Reading on prevents that. */
    void keepOrder() {
        boolean more = total - read() <= MOST_TO_KEEP_IN_ORDER;
        while (more) {
            more = next() != null;
        }
    }

    /** Returns when the messages are back, so that the next reader counts them. */
    @Override
    public void close() {
        try {
            // A quorum queue's channel may hold back single acks, and would drop them at a close. A get sends them on.
            if (ackedSingly != null && ackedSingly.isOpen()) {
                Wire.on(ackedSingly, channel -> channel.basicGet(queue, false));
            }
        } catch (AmqpException e) {
            LogFactory.getLog(Reading.class)
                    .debug("The last acks may be lost, which leaves their messages in place", e);
        }
        for (int i = 0; i < channels.size(); i++) {
            giveBack(channels.get(i), i < channels.size() - 1);
        }
        if (!channels.isEmpty() && wire.isOpen()) {
            Threads.waitWhile(() -> ready() < left(), quiet.plusMillis(left() / 50));
        }
    }

    /** The queue hears of a close only afterwards, so the next channel's messages could get back first. */
    private void giveBack(Channel channel, boolean moreToCome) {
        try {
            int before = moreToCome && channel.isOpen() ? ready() : -1;
            wire.close(channel);
            Threads.waitWhile(() -> before >= 0 && ready() <= before, RETURN_LIMIT);
        } catch (AmqpException e) {
            wire.close(channel);
        }
    }

    /** A declare reports 0 when the queue's leader is slow to answer. A get waits for the leader. */
    private int count() {
        AMQP.Queue.DeclareOk found = wire.find(queue);
        if (found == null || found.getMessageCount() > 0) {
            return found == null ? 0 : found.getMessageCount();
        }
        Channel channel = wire.open();
        try {
            return Wire.on(channel, asked -> {
                GetResponse head = asked.basicGet(queue, false);
                return head == null ? 0 : head.getMessageCount() + 1;
            });
        } finally {
            wire.close(channel);
        }
    }

    private int ready() {
        AMQP.Queue.DeclareOk found = wire.find(queue);
        return found == null ? 0 : found.getMessageCount();
    }

    private @Nullable Batch ask(int wanted) {
        int size = (int) Math.min(Math.min(wanted, mostInBatch), total - read());
        if (size <= 0) {
            return null;
        }
        boolean own = channels.size() < MOST_CHANNELS;
        if (own) {
            channels.add(wire.open());
        }
        Batch batch = new Batch(channels.get(channels.size() - 1), size, channels.size() < MOST_CHANNELS);
        batch.consumerTag = Wire.on(batch.getChannel(), channel -> {
            channel.basicQos(size);
            return channel.basicConsume(queue, false, batch);
        });
        return batch;
    }

    private void checkHeld() {
        for (Channel channel : channels) {
            if (!channel.isOpen()) {
                throw new Lost(queue, channel.getCloseReason().getMessage());
            }
        }
    }

    final class Batch extends DefaultConsumer {

        private final int size;

        private final BlockingQueue<Held> arriving = new LinkedBlockingQueue<>();
        private final CountDownLatch missing;
        private final List<Held> messages = new ArrayList<>();
        private @Nullable String consumerTag;
        private volatile boolean cancelledByBroker;
        private int acked;

        /** Whether every earlier message on the channel is acked, so that one ack can stand for several. */
        private boolean gapless;

        private Batch(Channel channel, int size, boolean ownsChannel) {
            super(channel);
            this.size = size;
            this.gapless = ownsChannel;
            this.missing = new CountDownLatch(size);
        }

        @Override
        public void handleDelivery(String tag, Envelope envelope, BasicProperties properties, byte[] body) {
            arriving.add(new Held(envelope.getDeliveryTag(), new Stored(new Raw(properties, body))));
            missing.countDown();
        }

        @Override
        public void handleCancel(String tag) {
            cancelledByBroker = true;
        }

        List<Held> messages() {
            return messages;
        }

        /** Whether the broker still counts these messages as ours. */
        boolean isHeld() {
            return getChannel().isOpen() && !cancelledByBroker;
        }

        /** Deletes messages of this batch, given in their order. Throws unless the broker has taken the acks. */
        void remove(List<Held> gone) {
            if (gone.isEmpty()) {
                return;
            }
            Held last = gone.get(gone.size() - 1);
            boolean allSoFar = gapless && messages.get(acked + gone.size() - 1).tag() == last.tag();
            try {
                Wire.on(getChannel(), channel -> {
                    stopConsuming();
                    for (Held held : allSoFar ? List.of(last) : gone) {
                        channel.basicAck(held.tag(), allSoFar);
                    }
                    // An ack has no answer, so this call's answer stands for it.
                    channel.basicQos(size);
                    return true;
                });
            } catch (AmqpException e) {
                throw new Lost(queue, e.getMessage());
            }
            gapless = allSoFar;
            acked += gone.size();
            removed.addAndGet(gone.size());
            if (!allSoFar) {
                ackedSingly = getChannel();
            } else if (acked == messages.size()) {
                channels.remove(getChannel());
                wire.close(getChannel());
            }
        }

        /** An ack would otherwise bring this consumer another message. */
        private boolean stopConsuming() throws IOException {
            if (consumerTag != null) {
                getChannel().basicCancel(consumerTag);
                consumerTag = null;
            }
            return true;
        }

        /** False if the queue ran dry first. */
        private boolean await() {
            long lacking = size;
            long since = System.nanoTime();
            while (!arrivedWithin(Duration.ofMillis(100))) {
                checkHeld();
                if (missing.getCount() < lacking) {
                    lacking = missing.getCount();
                    since = System.nanoTime();
                }
                long idle = System.nanoTime() - since;
                if (cancelledByBroker || idle > STALL_LIMIT.toNanos()) {
                    throw new Lost(queue, "it delivers nothing");
                }
                if (idle > quiet.toNanos() && ready() == 0 && missing.getCount() == lacking) {
                    Wire.on(getChannel(), channel -> stopConsuming());
                    break;
                }
            }
            checkHeld();
            arriving.drainTo(messages);
            return messages.size() == size && consumerTag != null;
        }

        private boolean arrivedWithin(Duration time) {
            try {
                return missing.await(time.toNanos(), NANOSECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new Lost(queue, "the application is stopping");
            }
        }
    }
}
