package dev.secondwind.operations.browse;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.core.NestedExceptionUtils;

/** The messages of a {@link QueueBrowser} that one consumer brings. They arrive on an I/O thread; all else is the browser's. */
public final class MessageBatch extends DefaultConsumer {

    private static final Duration STALL_LIMIT = Duration.ofSeconds(60);

    /**
     * RabbitMQ 4.3 silently ignores an ack that comes just after the timeout, and a replay would then send the message
     * twice. On a quorum queue, a consumer may ask for the default timeout where a shorter one is set.
     */
    private static final Map<String, Object> USUAL_TIMEOUT = Map.of("x-consumer-timeout", 1_800_000);

    private final HoldingChannels channels;
    private final HoldingChannel holder;
    private final int size;
    private final BlockingQueue<HeldMessage> arriving = new LinkedBlockingQueue<>();
    private final CountDownLatch missing;
    private final List<HeldMessage> messages = new ArrayList<>();
    private final Set<Long> removed = new HashSet<>();
    private @Nullable String consumerTag;

    MessageBatch(HoldingChannels channels, HoldingChannel holder, int size) {
        super(holder.channel());
        this.channels = channels;
        this.holder = holder;
        this.size = size;
        this.missing = new CountDownLatch(size);
    }

    @Override
    public void handleDelivery(String tag, Envelope envelope, BasicProperties properties, byte[] body) {
        arriving.add(new HeldMessage(envelope.getDeliveryTag(), new StoredMessage(new RawMessage(properties, body))));
        missing.countDown();
    }

    @Override
    public void handleCancel(String tag) {
        channels.cancelledByBroker();
    }

    public List<HeldMessage> messages() {
        return messages;
    }

    HoldingChannel holder() {
        return holder;
    }

    /** Whether the broker still counts these messages as ours. */
    public boolean isHeld() {
        return channels.isHeld();
    }

    /** Deletes messages of this batch, given in their order. Throws unless the broker has taken the acks. */
    public void remove(List<HeldMessage> gone) {
        if (gone.isEmpty()) {
            return;
        }
        channels.checkHeld();
        List<Long> tags = gone.stream().map(HeldMessage::tag).toList();
        // An ack would otherwise bring this consumer another message.
        unsubscribe();
        callOrAbort(() -> holder.ack(tags));
        removed.addAll(tags);
        channels.countRemoved(tags.size());
    }

    void subscribe(String queue, boolean quorum, String tag) {
        callOrAbort(() -> consumerTag = AdminChannels.on(getChannel(), channel -> {
            channel.basicQos(size);
            return channel.basicConsume(queue, false, tag, false, false, quorum ? USUAL_TIMEOUT : Map.of(), this);
        }));
    }

    /** False if the queue ran dry first. */
    boolean await(Duration quiet) {
        long lacking = size;
        long since = System.nanoTime();
        boolean exhausted = false;
        while (!exhausted && !arrivedWithin(Duration.ofMillis(100))) {
            channels.checkHeld();
            if (missing.getCount() < lacking) {
                lacking = missing.getCount();
                since = System.nanoTime();
            }
            long idle = System.nanoTime() - since;
            if (idle > STALL_LIMIT.toNanos()) {
                throw channels.aborted("it delivers nothing");
            }
            exhausted = idle > quiet.toNanos() && channels.ready() == 0 && missing.getCount() == lacking;
        }
        if (exhausted) {
            unsubscribe();
        }
        channels.checkHeld();
        arriving.drainTo(messages);
        return !exhausted;
    }

    /** Ends the consumer, and returns the messages that stay in the queue. The channel goes on holding them. */
    List<HeldMessage> leave() {
        unsubscribe();
        List<HeldMessage> staying =
                messages.stream().filter(held -> !removed.contains(held.tag())).toList();
        holder.left(messages.size(), staying.size());
        messages.clear();
        return staying;
    }

    private void unsubscribe() {
        String tag = consumerTag;
        consumerTag = null;
        if (tag != null) {
            callOrAbort(() -> AdminChannels.on(getChannel(), channel -> {
                channel.basicCancel(tag);
                return true;
            }));
        }
    }

    private void callOrAbort(Runnable call) {
        try {
            call.run();
        } catch (AmqpException e) {
            if (AdminChannels.refusal(e) == AMQP.ACCESS_REFUSED) {
                throw e;
            }
            throw channels.aborted(NestedExceptionUtils.getMostSpecificCause(e).getMessage());
        }
    }

    private boolean arrivedWithin(Duration time) {
        try {
            return missing.await(time.toNanos(), NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw channels.aborted("the application is stopping");
        }
    }
}
