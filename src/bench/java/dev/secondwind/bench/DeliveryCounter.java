package dev.secondwind.bench;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.NoOpMetricsCollector;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Counts listener calls, and the deliveries that the Java client has really settled. It sits below Spring and the
 * starter, so an ack that either still holds is not counted.
 */
final class DeliveryCounter extends NoOpMetricsCollector {

    private static final class Tags {
        final BitSet settledSingly = new BitSet();
        int settledUpTo;
    }

    private static final int STALL_SECONDS = 60;

    private final AtomicInteger calls = new AtomicInteger();
    private final Map<Channel, Tags> channels = new HashMap<>();
    private volatile long firstDeliveryNanos;
    private int unsettled;

    synchronized void expect(int messages) {
        unsettled = messages;
        firstDeliveryNanos = 0;
        calls.set(0);
    }

    void called() {
        calls.incrementAndGet();
    }

    int calls() {
        return calls.get();
    }

    long firstDeliveryNanos() {
        return firstDeliveryNanos;
    }

    synchronized void awaitSettled() throws InterruptedException {
        while (unsettled > 0) {
            int before = unsettled;
            TimeUnit.SECONDS.timedWait(this, STALL_SECONDS);
            if (unsettled == before) {
                throw new IllegalStateException(
                        "Stalled with %d deliveries unsettled. See target/bench/bench.log.".formatted(unsettled));
            }
        }
    }

    @Override
    public void consumedMessage(Channel channel, long tag, String consumerTag) {
        if (firstDeliveryNanos == 0) {
            firstDeliveryNanos = System.nanoTime();
        }
    }

    @Override
    public synchronized void basicAck(Channel channel, long tag, boolean multiple) {
        Tags tags = channels.computeIfAbsent(channel, unused -> new Tags());
        if (multiple) {
            while (tags.settledUpTo < tag) {
                unsettled -= tags.settledSingly.get(++tags.settledUpTo) ? 0 : 1;
            }
        } else {
            tags.settledSingly.set(Math.toIntExact(tag));
            unsettled--;
        }
        if (unsettled <= 0) {
            notifyAll();
        }
    }

    // The client does not say whether a nack was cumulative. No peer has an earlier tag open when it nacks.
    @Override
    public void basicNack(Channel channel, long tag, boolean requeue) {
        basicAck(channel, tag, false);
    }

    @Override
    public void basicReject(Channel channel, long tag, boolean requeue) {
        basicAck(channel, tag, false);
    }
}
