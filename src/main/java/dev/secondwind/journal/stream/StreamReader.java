package dev.secondwind.journal.stream;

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
public final class StreamReader implements AutoCloseable {

    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int PREFETCH = 256;
    private static final String OFFSET = "x-stream-offset";

    private final String stream;
    private final Channel channel;
    private final String consumerTag;

    /** Deliveries, and then a text that says why no more come. */
    private final BlockingQueue<Object> deliveries = new LinkedBlockingQueue<>();

    private long offset = -1;

    private StreamReader(Connection connection, String stream, Object from, int prefetch) throws IOException {
        this.stream = stream;
        this.channel = Channels.open(connection);
        try {
            channel.basicQos(prefetch);
            this.consumerTag = channel.basicConsume(stream, false, Map.of(OFFSET, from), new QueueingConsumer());
        } catch (IOException e) {
            AMQP.Channel.Close refusal = Channels.refusal(e);
            throw refusal == null ? e : new IOException(refusal.getReplyText(), e);
        }
    }

    /** Visits the offsets from one to the other, both included, that the stream still has. The last must exist by now. */
    public static void read(Connection connection, String stream, long from, long to, Consumer<byte[]> visitor)
            throws IOException {
        try (StreamReader reader =
                new StreamReader(connection, stream, from, (int) Math.min(PREFETCH, to - from + 1))) {
            while (reader.offset < to) {
                byte[] body = reader.next();
                if (reader.offset <= to) {
                    visitor.accept(body);
                }
            }
        }
    }

    /** The oldest offset that the stream still has. */
    public static long first(Connection connection, String stream) throws IOException {
        try (StreamReader reader = new StreamReader(connection, stream, "first", 1)) {
            reader.next();
            return reader.offset;
        }
    }

    /** The newest offset. A stream has no end marker, but its last chunk is delivered whole before a cancel is answered. */
    public static long end(Connection connection, String stream) throws IOException {
        try (StreamReader reader = new StreamReader(connection, stream, "last", 4 * PREFETCH)) {
            reader.next();
            reader.channel.basicCancel(reader.consumerTag);
            while (reader.take() instanceof Delivery delivery) {
                reader.offset = reader.offsetOf(delivery);
            }
            return reader.offset;
        }
    }

    /** Has a message published, and returns the offset at which it appears. */
    public static long locate(
            Connection connection, String stream, byte[] body, Function<byte[], CompletableFuture<?>> publish)
            throws IOException {
        // Not from "next": RabbitMQ 4.2 can resolve that to offset 0 just as a new segment begins, and then closes the
        // connection with an internal error.
        try (StreamReader reader = new StreamReader(connection, stream, "last", PREFETCH)) {
            var unused = publish.apply(body).exceptionally(refusal -> {
                reader.deliveries.add(String.valueOf(refusal.getMessage()));
                return null;
            });
            long start = System.nanoTime();
            while (!Arrays.equals(reader.next(), body)) {
                if (System.nanoTime() - start > TIMEOUT.toNanos()) {
                    throw new IOException(
                            "'%s' stored nothing of ours for %s".formatted(stream, Durations.name(TIMEOUT)));
                }
            }
            return reader.offset;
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
            Object next = deliveries.poll(TIMEOUT.toNanos(), NANOSECONDS);
            if (next == null) {
                throw new IOException("'%s' delivered nothing for %s".formatted(stream, Durations.name(TIMEOUT)));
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

    private final class QueueingConsumer extends DefaultConsumer {
        QueueingConsumer() {
            super(channel);
        }

        @Override
        public void handleDelivery(String tag, Envelope envelope, BasicProperties properties, byte[] body) {
            deliveries.add(new Delivery(envelope, properties, body));
        }

        @Override
        public void handleCancelOk(String tag) {
            deliveries.add("the read was called off");
        }

        @Override
        public void handleCancel(String tag) {
            deliveries.add("the stream was deleted, or is unavailable");
        }

        @Override
        public void handleShutdownSignal(String tag, ShutdownSignalException signal) {
            deliveries.add(String.valueOf(signal.getMessage()));
        }
    }
}
