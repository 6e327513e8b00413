package dev.secondwind.operations.browse;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.admin.AdminChannels;
import java.util.List;

/**
 * A channel on which a browser holds messages unacked. It acks in transactions: the commit has an answer, and hands the
 * acks to a quorum queue in one piece, where a flood of single ones may be held back and dropped at the close.
 */
final class HoldingChannel {

    /** A closing channel gives back the messages of up to 32 consumers in the order of their tags. */
    private static final int MAX_BATCHES = 30;

    /** For each ack, the broker walks past all earlier messages that the channel still holds. */
    private static final int MAX_KEPT = 2_000;

    private final Channel channel;
    private long ackedThrough;
    private long read;
    private long kept;
    private int batches;

    HoldingChannel(Channel channel) {
        this.channel = channel;
        AdminChannels.on(channel, Channel::txSelect);
    }

    Channel channel() {
        return channel;
    }

    /** The browser has moved on from a batch of this size, of which some stay unacked. */
    void left(int size, int staying) {
        read += size;
        kept += staying;
        batches += staying > 0 ? 1 : 0;
    }

    /** @param share how many messages each channel must take, for the channels to last to the end */
    boolean isFull(long share) {
        return read >= share && (kept >= MAX_KEPT || batches >= MAX_BATCHES);
    }

    /** @param tags ascending */
    void ack(List<Long> tags) {
        long last = tags.get(tags.size() - 1);
        boolean allSoFar = tags.get(0) == ackedThrough + 1 && last == ackedThrough + tags.size();
        AdminChannels.on(channel, open -> {
            for (long tag : allSoFar ? List.of(last) : tags) {
                open.basicAck(tag, allSoFar);
            }
            return open.txCommit();
        });
        ackedThrough = allSoFar ? last : ackedThrough;
    }
}
