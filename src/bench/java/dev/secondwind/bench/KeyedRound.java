package dev.secondwind.bench;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Unchecked;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.springframework.util.Assert;

/** One backlog of messages with keys, the listener's work on them, and the check of that work. */
final class KeyedRound {

    interface Failures {
        Failures NONE = (key, position) -> false;

        /** @param position how many messages of the key come before this one */
        boolean failsOnce(int key, int position);
    }

    static final String KEY_HEADER = "account";

    private static final int STALL_SECONDS = 120;

    private final int messages;
    private final IntUnaryOperator keyOfIndex;
    private final Failures failures;
    private final int workMillis;
    private final int[] sent;
    private final AtomicIntegerArray succeeded;

    /** For each key, one more than the position that failed last. */
    private final AtomicIntegerArray lastFailed;

    private final AtomicInteger calls = new AtomicInteger();
    private final AtomicInteger outOfOrder = new AtomicInteger();
    private final CountDownLatch started = new CountDownLatch(1);
    private final CountDownLatch unhandled;
    private int plannedFailures;
    private volatile long clockStartNanos;

    KeyedRound(int messages, int keys, IntUnaryOperator keyOfIndex, Failures failures, int workMillis) {
        this.messages = messages;
        this.keyOfIndex = keyOfIndex;
        this.failures = failures;
        this.workMillis = workMillis;
        this.sent = new int[keys];
        this.succeeded = new AtomicIntegerArray(keys);
        this.lastFailed = new AtomicIntegerArray(keys);
        this.unhandled = new CountDownLatch(messages);
    }

    /** Several queues share the keys evenly. */
    void publish(Client client, List<String> queues, int bodySize) {
        for (int shard = 0; shard < queues.size(); shard++) {
            int own = shard;
            int[] keys = IntStream.range(0, messages)
                    .map(keyOfIndex)
                    .filter(key -> key % queues.size() == own)
                    .toArray();
            client.publish(
                    "",
                    queues.get(shard),
                    keys.length,
                    index -> properties(keys[index]),
                    index -> nextBody(keys[index], bodySize));
        }
    }

    static String keyName(int key) {
        return "account-" + key;
    }

    private static BasicProperties properties(int key) {
        return Client.persistent()
                .contentType("application/octet-stream")
                .headers(Map.of(KEY_HEADER, keyName(key)))
                .build();
    }

    private byte[] nextBody(int key, int size) {
        int position = sent[key]++;
        plannedFailures += failures.failsOnce(key, position) ? 1 : 0;
        return ByteBuffer.allocate(Math.max(size, 2 * Integer.BYTES))
                .putInt(key)
                .putInt(position)
                .array();
    }

    /** A slow listener waits for this, so that the time to start many containers one by one counts against no peer. */
    void consumersStarted() {
        started.countDown();
    }

    void handle(byte[] body) {
        if (workMillis > 0) {
            Unchecked.run(started::await);
        }
        if (calls.getAndIncrement() == 0) {
            startClock();
        }
        int key = ByteBuffer.wrap(body).getInt();
        int position = ByteBuffer.wrap(body).getInt(Integer.BYTES);
        // A success counts only at the end of its call, so this also finds two calls of one key at once.
        if (succeeded.get(key) != position) {
            outOfOrder.incrementAndGet();
        }
        if (workMillis > 0) {
            Unchecked.run(() -> Thread.sleep(workMillis));
        }
        if (failures.failsOnce(key, position) && lastFailed.getAndSet(key, position + 1) != position + 1) {
            throw new IllegalStateException("The ledger did not answer");
        }
        succeeded.incrementAndGet(key);
        unhandled.countDown();
    }

    /** The first call does this. */
    void startClock() {
        clockStartNanos = System.nanoTime();
    }

    int calls() {
        return calls.get();
    }

    long unhandled() {
        return unhandled.getCount();
    }

    /** Returns the time on the clock at the last success. */
    Duration awaitHandled() throws InterruptedException {
        for (long before = unhandled(); !unhandled.await(STALL_SECONDS, TimeUnit.SECONDS); before = unhandled()) {
            Assert.state(
                    unhandled() < before,
                    "Stalled with %d messages unhandled. See target/bench/bench.log.".formatted(before));
        }
        return Duration.ofNanos(System.nanoTime() - clockStartNanos);
    }

    void verify(String peer, boolean inOrder) {
        Assert.state(
                !inOrder || outOfOrder.get() == 0,
                "%s: %d calls were out of their key's order".formatted(peer, outOfOrder.get()));
        Assert.state(
                calls() == messages + plannedFailures,
                "%s: expected %d listener calls, but counted %d".formatted(peer, messages + plannedFailures, calls()));
        for (int key = 0; key < sent.length; key++) {
            if (succeeded.get(key) != sent[key]) {
                throw new IllegalStateException("%s: expected %d successes of %s, but counted %d"
                        .formatted(peer, sent[key], keyName(key), succeeded.get(key)));
            }
        }
    }
}
