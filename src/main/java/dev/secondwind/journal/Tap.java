package dev.secondwind.journal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Delivery;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Channels;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.function.Function;

/** One pass over a stream, on a channel of its own. The prefetch bounds its memory. */
final class Tap implements AutoCloseable {

    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final int PREFETCH = 256;
    private static final String OFFSET = "x-stream-offset";

    private final String stream;
    private final Channel channel;
    private final String consumerTag;

    /** Deliveries, and then a text that says why no more come. */
    private final BlockingQueue<Object> inbox = new LinkedBlockingQueue<>();

    private long offset = -1;

    private Tap(Connection connection, String stream, Object from, int prefetch) throws IOException {
        this.stream = stream;
        this.channel = Channels.open(connection);
        try {
            channel.basicQos(prefetch);
            this.consumerTag = channel.basicConsume(stream, false, Map.of(OFFSET, from), new Inbox());
        } catch (IOException e) {
            AMQP.Channel.Close refusal = Channels.refusal(e);
            throw refusal == null ? e : new IOException(refusal.getReplyText(), e);
        }
    }

    /** Visits the offsets from one to the other, both included, that the stream still has. The last must exist by now. */
    static void read(Connection connection, String stream, long from, long to, Consumer<byte[]> visitor)
            throws IOException {
        try (Tap tap = new Tap(connection, stream, from, (int) Math.min(PREFETCH, to - from + 1))) {
            while (tap.offset < to) {
                byte[] body = tap.next();
                if (tap.offset <= to) {
                    visitor.accept(body);
                }
            }
        }
    }

    /** The oldest offset that the stream still has. */
    static long first(Connection connection, String stream) throws IOException {
        try (Tap tap = new Tap(connection, stream, "first", 1)) {
            tap.next();
            return tap.offset;
        }
    }

    /** The newest offset. A stream has no end marker, but its last chunk is delivered whole before a cancel is answered. */
    static long end(Connection connection, String stream) throws IOException {
        try (Tap tap = new Tap(connection, stream, "last", 4 * PREFETCH)) {
            tap.next();
            tap.channel.basicCancel(tap.consumerTag);
            while (tap.take() instanceof Delivery delivery) {
                tap.offset = tap.offsetOf(delivery);
            }
            return tap.offset;
        }
    }

    /** Has a message published, and returns the offset at which it appears. */
    static long locate(
            Connection connection, String stream, byte[] body, Function<byte[], CompletableFuture<?>> publish)
            throws IOException {
        try (Tap tap = new Tap(connection, stream, "next", PREFETCH)) {
            var unused = publish.apply(body).exceptionally(refusal -> {
                tap.inbox.add(String.valueOf(refusal.getMessage()));
                return null;
            });
            long start = System.nanoTime();
            while (!Arrays.equals(tap.next(), body)) {
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw new IOException(
                            "'%s' stored nothing of ours for %s".formatted(stream, Durations.name(PATIENCE)));
                }
            }
            return tap.offset;
        }
    }

    private byte[] next() throws IOException {
        Object next = take();
        if (!(next instanceof Delivery delivery)) {
            throw new IOException("'%s': %s".formatted(stream, next));
        }
        offset = offsetOf(delivery);
        long tag = delivery.getEnvelope().getDeliveryTag();
        if (tag % (PREFETCH / 4) == 0) {
            channel.basicAck(tag, true);
        }
        return delivery.getBody();
    }

    private Object take() throws IOException {
        try {
            Object next = inbox.poll(PATIENCE.toNanos(), NANOSECONDS);
            if (next == null) {
                throw new IOException("'%s' delivered nothing for %s".formatted(stream, Durations.name(PATIENCE)));
            }
            return next;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the thread was interrupted", e);
        }
    }

    private long offsetOf(Delivery delivery) throws IOException {
        Map<String, Object> headers = delivery.getProperties().getHeaders();
        if (headers != null && headers.get(OFFSET) instanceof Number number) {
            return number.longValue();
        }
        throw new IOException("'%s' is not a stream".formatted(stream));
    }

    @Override
    public void close() throws IOException {
        channel.abort();
    }

    private final class Inbox extends DefaultConsumer {
        Inbox() {
            super(channel);
        }

        @Override
        public void handleDelivery(String tag, Envelope envelope, BasicProperties properties, byte[] body) {
            inbox.add(new Delivery(envelope, properties, body));
        }

        @Override
        public void handleCancelOk(String tag) {
            inbox.add("the read was called off");
        }

        @Override
        public void handleCancel(String tag) {
            inbox.add("the stream was deleted, or is unavailable");
        }

        @Override
        public void handleShutdownSignal(String tag, ShutdownSignalException signal) {
            inbox.add(String.valueOf(signal.getMessage()));
        }
    }
}
