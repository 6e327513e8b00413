package dev.secondwind.operations.browse;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackOff;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** The channels on which one browser holds its messages, and whether the broker still leaves the messages there. */
final class HoldingChannels {

    /** How long a queue may take to count the messages that were given back to it. */
    static final Duration RETURN_LIMIT = Duration.ofMillis(200);

    private static final int CHANNELS_WANTED = 12;

    private final AdminChannels admin;
    private final String queue;
    private final List<HoldingChannel> channels = new ArrayList<>();
    private final AtomicLong removed = new AtomicLong();

    /** RabbitMQ 4.3 takes overdue messages back with a cancel, and leaves the channel open. */
    private volatile boolean cancelledByBroker;

    HoldingChannels(AdminChannels admin, String queue) {
        this.admin = admin;
        this.queue = queue;
    }

    /** The latest channel, or a new one if that is full and the connection has one to spare. */
    HoldingChannel forNextBatch(long totalMessages) {
        long share = totalMessages / CHANNELS_WANTED;
        Channel another = channels.isEmpty() ? admin.open() : last().isFull(share) ? admin.openOptional() : null;
        if (another != null) {
            channels.add(new HoldingChannel(another));
        }
        return last();
    }

    HoldingChannel get(int index) {
        return channels.get(index);
    }

    int indexOf(HoldingChannel channel) {
        return channels.indexOf(channel);
    }

    /** Whether the broker still counts all that was read as ours. */
    boolean isHeld() {
        return !cancelledByBroker
                && channels.stream().allMatch(one -> one.channel().isOpen());
    }

    void checkHeld() {
        for (HoldingChannel one : channels) {
            if (!one.channel().isOpen()) {
                throw aborted(one.channel().getCloseReason().getMessage());
            }
        }
        if (cancelledByBroker) {
            throw aborted("it cancelled the consumer");
        }
    }

    void cancelledByBroker() {
        cancelledByBroker = true;
    }

    BrowseAbortedException aborted(@Nullable String why) {
        return new BrowseAbortedException(queue, why);
    }

    void countRemoved(int messages) {
        removed.addAndGet(messages);
    }

    long removed() {
        return removed.get();
    }

    /** How many messages the queue has that nobody holds. */
    int ready() {
        AMQP.Queue.DeclareOk found = admin.find(queue);
        return found == null ? 0 : found.getMessageCount();
    }

    /** Gives the held messages back to the queue, in their order. */
    void close() {
        for (int i = 0; i < channels.size(); i++) {
            close(channels.get(i).channel(), i < channels.size() - 1);
        }
    }

    /** The queue learns of a close only afterwards, so the next channel's messages could get back first. */
    private void close(Channel channel, boolean moreToCome) {
        try {
            int before = moreToCome && channel.isOpen() ? ready() : -1;
            admin.close(channel);
            BackOff.POLLING.pollWhile(() -> before >= 0 && ready() <= before, RETURN_LIMIT);
        } catch (AmqpException e) {
            admin.close(channel);
        }
    }

    private HoldingChannel last() {
        return channels.get(channels.size() - 1);
    }
}
