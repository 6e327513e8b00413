package dev.secondwind.operations.browse;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.StoredMessage;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * One pass over the messages that are in a queue now. They stay unacked, and so in the broker, until they are removed or
 * the pass ends. Used by one thread.
 *
 * <p>A consumer can hold only so many messages, so they come in batches, each through a consumer of its own. At most two
 * of those are subscribed at a time. One channel is enough, and a long pass takes more where they are to be had.
 */
public final class QueueBrowser implements AutoCloseable {

    private static final Log log = LogFactory.getLog(QueueBrowser.class);
    private static final int BATCH_BYTES = 12 << 20;
    private static final int FIRST_BATCH = 8;

    private static final int MAX_TO_KEEP_IN_ORDER = 100_000;
    private static final int TRIES_ON_A_FULL_QUEUE = 3;

    private final AdminChannels admin;
    private final String queue;
    private final int maxBatchSize;
    private final boolean quorum;

    /** How long the queue must be empty before we believe that someone else took the rest. */
    private final Duration quiet;

    private final FreshCopies copies;
    private final long total;
    private final HoldingChannels channels;
    private final AtomicLong read = new AtomicLong();

    private @Nullable MessageBatch current;
    private @Nullable MessageBatch prefetched;
    private int batches;
    private long missing;
    private @Nullable String copyFailure;

    public QueueBrowser(Broker broker, AdminChannels admin, BrowsableQueue source, int maxBatchSize) {
        this.admin = admin;
        this.queue = source.queue();
        this.quorum = source.quorum();
        this.maxBatchSize = maxBatchSize;
        this.quiet = Duration.ofMillis(source.expiring() ? 200 : 3_000);
        this.copies = new FreshCopies(broker, queue, source.looksBeforeCopy());
        this.channels = new HoldingChannels(admin, queue);
        this.total = count();
    }

    public long total() {
        return total;
    }

    public long read() {
        return read.get();
    }

    long left() {
        return total - channels.removed();
    }

    /** After the close: how many of those that it gave back have not reappeared, if that is most of them; else 0. */
    long missing() {
        return missing;
    }

    /** After the close: why the messages that needed fresh copies got none, or null. */
    @Nullable
    String copyFailure() {
        return copyFailure;
    }

    /** The next messages, valid until the next call, or null at the end. Those after them are on their way. */
    public @Nullable MessageBatch next() {
        return advance(true);
    }

    public void forEach(Consumer<StoredMessage> visitor) {
        for (MessageBatch batch; (batch = next()) != null; ) {
            batch.messages().forEach(held -> visitor.accept(held.message()));
        }
    }

    /** After a pass that ends early, the broker may put what was read behind the rest. Reading on prevents that. */
    public void keepOrder() {
        if (total - read() <= MAX_TO_KEEP_IN_ORDER) {
            forEach(message -> {});
        }
    }

    /** Returns when the messages are back, so that the next browser counts them. */
    @Override
    public void close() {
        String trouble = null;
        try (copies) {
            if (batches > 0 && channels.isHeld()) {
                storeCopies();
                trouble = copies.trouble();
            }
        } catch (IOException | RuntimeException e) {
            trouble = channels.isHeld() ? e.toString() : null;
        }
        if (trouble != null) {
            log.warn(
                    "Some messages of '%s' could not be replaced by fresh copies, and come closer to any delivery limit: %s"
                            .formatted(queue, trouble));
            copyFailure = copies.isStuck() ? trouble : null;
        }
        channels.close();
        if (batches > 0 && admin.isOpen()) {
            awaitReturn();
        }
    }

    private @Nullable MessageBatch advance(boolean prefetch) {
        leaveCurrent();
        MessageBatch batch = batches == 0 ? subscribeBatch(FIRST_BATCH) : prefetched;
        prefetched = null;
        if (batch == null) {
            return null;
        }
        boolean full = batch.await(quiet);
        current = batch;
        read.addAndGet(batch.messages().size());
        if (full && prefetch) {
            prefetched = subscribeBatch(sizeAfter(batch));
        }
        return batch;
    }

    private static int sizeAfter(MessageBatch batch) {
        List<HeldMessage> messages = batch.messages();
        long bytes = 0;
        int sampled = 0;
        for (int i = 0; i < messages.size(); i += 1 + messages.size() / 64, sampled++) {
            bytes += messages.get(i).message().bytes();
        }
        return (int) Math.min(8L * messages.size(), Math.max(1, BATCH_BYTES / (bytes / sampled)));
    }

    private void leaveCurrent() {
        MessageBatch batch = current;
        current = null;
        if (batch != null) {
            int channel = channels.indexOf(batch.holder());
            batch.leave().forEach(held -> copies.consider(channel, held.tag(), held.message()));
            if (copies.isDue()) {
                storeWaitingCopies();
            }
        }
    }

    private void storeCopies() {
        // The batch that is on its way has had its look too.
        advance(false);
        leaveCurrent();
        storeWaitingCopies();
        for (int tries = 0; copies.hasWaiting() && tries < TRIES_ON_A_FULL_QUEUE; tries++) {
            // A full queue accepts messages again once enough of its own are held.
            prefetched = subscribeBatch(FIRST_BATCH);
            forEach(message -> {});
            Threads.sleep(HoldingChannels.RETURN_LIMIT);
            storeWaitingCopies();
        }
    }

    private void storeWaitingCopies() {
        channels.checkHeld();
        copies.store((channel, tags) -> channels.get(channel).ack(tags));
    }

    /** Those that passed a delivery limit come back through another queue, so it waits for as long as more arrive. */
    private void awaitReturn() {
        long back = -1;
        while (!BackOff.POLLING.pollWhile(() -> channels.ready() < left(), quiet.plusMillis(left() / 50))) {
            long before = back;
            back = channels.ready();
            long given = read() - channels.removed() - copies.stored();
            boolean most = 2 * (left() - back) > given && given > 0;
            if (back <= Math.max(before, left() - given)
                    || Thread.currentThread().isInterrupted()) {
                missing = most ? left() - back : 0;
                return;
            }
        }
    }

    /** A declare reports 0 when the queue's leader is slow to answer. A get waits for the leader. */
    private int count() {
        AMQP.Queue.DeclareOk found = admin.find(queue);
        if (found == null || found.getMessageCount() > 0) {
            return found == null ? 0 : found.getMessageCount();
        }
        HoldingChannel holder = channels.forNextBatch(0);
        GetResponse head = AdminChannels.on(holder.channel(), channel -> channel.basicGet(queue, false));
        if (head == null) {
            return 0;
        }
        batches++;
        prefetched = new MessageBatch(channels, holder, 1);
        prefetched.handleDelivery("", head.getEnvelope(), head.getProps(), head.getBody());
        return head.getMessageCount() + 1;
    }

    private @Nullable MessageBatch subscribeBatch(int wanted) {
        int size = (int) Math.min(Math.min(wanted, maxBatchSize), total - read());
        if (size <= 0) {
            return null;
        }
        MessageBatch batch = new MessageBatch(channels, channels.forNextBatch(total), size);
        batch.subscribe(queue, quorum, "secondwind-reader-%09d".formatted(batches++));
        return batch;
    }
}
