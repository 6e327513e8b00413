package dev.secondwind.publish;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Return;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;

/** One confirm channel and what is in flight on it. Guarded by its destination's lock. */
final class ConfirmChannel {

    final Channel channel;
    final TcpWriteBatcher batcher;
    private final NavigableMap<Long, PendingPublish> unconfirmed = new TreeMap<>();
    private long lastProgress = System.nanoTime();

    ConfirmChannel(Channel channel) throws IOException {
        this.channel = channel;
        this.batcher = new TcpWriteBatcher(channel.getConnection());
    }

    void sent(PendingPublish sending) {
        if (unconfirmed.isEmpty()) {
            restartClock();
        }
        unconfirmed.put(channel.getNextPublishSeqNo(), sending);
    }

    /**
     * A return comes before its confirm and has no sequence number. Marking every message that it could be risks a
     * duplicate, where guessing would risk a loss.
     */
    void returned(Return message) {
        for (PendingPublish sending : unconfirmed.values()) {
            if (Objects.equals(sending.messageId, message.getProperties().getMessageId())
                    && sending.request.destination().routingKey().equals(message.getRoutingKey())) {
                sending.returned = true;
            }
        }
    }

    /** Removes what a confirm covers. Confirms can come in any order. */
    List<PendingPublish> take(long sequence, boolean multiple) {
        Collection<PendingPublish> covered = unconfirmed
                .subMap(multiple ? 0 : sequence, true, sequence, true)
                .values();
        List<PendingPublish> taken = new ArrayList<>(covered);
        covered.clear();
        restartClock();
        return taken;
    }

    int inFlight() {
        return unconfirmed.size();
    }

    boolean hasOneSentAlone() {
        return unconfirmed.size() == 1 && unconfirmed.firstEntry().getValue().alone;
    }

    void restartClock() {
        lastProgress = System.nanoTime();
    }

    Duration sinceProgress() {
        return Duration.ofNanos(System.nanoTime() - lastProgress);
    }
}
