package dev.secondwind.journal.write;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.config.JournalProperties;
import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.DeclaredQueue.ConsumerMode;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.stream.JournalStreams;
import dev.secondwind.rig.Waiting;
import dev.secondwind.topology.AppDeclarations;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.factory.support.StaticListableBeanFactory;
import org.springframework.util.Assert;

/**
 * Writes the journal of a producer and a consumer through the real writer, on a clock that runs fast. So the batches and
 * checkpoints are those of the whole period, and both instances seem to be running still.
 */
public final class Filler {

    public static final String TOPIC = "orders";

    private static final String QUEUE = "orders.billing";

    /** For this last part the clock catches up with the time that filling took, or the instances would seem dead. */
    private static final long LAST_STRETCH_MILLIS = 90_000;

    private final int messages;
    private final long period;
    private final long start;
    private long now;
    private long lag;

    public Filler(int messages, Duration period) {
        this.messages = messages;
        this.period = period.toMillis();
        this.start = System.currentTimeMillis() - this.period;
    }

    public long sentAt(int index) {
        return start + period * index / messages;
    }

    public String id(int index) {
        return new UUID(sentAt(index) << 16, index * 0x9E3779B97F4A7C15L).toString();
    }

    public static String businessKey(int index) {
        return "order-" + index;
    }

    public void fill(ConnectionFactory factory) {
        JournalStreams streams = new JournalStreams(
                factory,
                JournalSettings.of(new JournalProperties(true, null, null)),
                new AppDeclarations(new StaticListableBeanFactory()),
                false);
        DeclaredQueue billing = new DeclaredQueue(
                QUEUE,
                "billing",
                TOPIC,
                -1,
                List.of(new DeclaredBinding(TOPIC, "topic", "#")),
                ConsumerMode.LISTENS,
                "",
                "",
                List.of());
        EventBuffer sends = new EventBuffer();
        EventBuffer attempts = new EventBuffer();
        EventAppender producer =
                new EventAppender(new WriterIdentity("1", "shop", "shop-1"), streams, sends, List::of, this::clock);
        EventAppender consumer = new EventAppender(
                new WriterIdentity("2", "billing", "billing-1"),
                streams,
                attempts,
                () -> List.of(billing),
                this::clock);
        int next = 0;
        for (now = start; next < messages; now += JournalWriter.LINGER.toMillis()) {
            if (lag == 0 && now > start + period - LAST_STRETCH_MILLIS) {
                lag = System.currentTimeMillis() - start - period;
            }
            for (; next < messages && sentAt(next) <= now; next++) {
                long at = sentAt(next);
                Origin origin = new Origin(at, TOPIC, "order.new", businessKey(next), "shop", "shop-1", false);
                sends.add(JournalEvent.of(EventType.SENT, id(next), at, origin, null, null));
                attempts.add(new JournalEvent(EventType.CONSUMED, id(next), at + 2, origin, QUEUE, 1, 1_500, 0, null));
            }
            Assert.state(producer.write(false) && consumer.write(false), "The journal refused events");
        }
        Waiting.await("the last confirms").until(() -> producer.isConfirmed() && consumer.isConfirmed());
        streams.close();
    }

    private long clock() {
        return now + lag;
    }
}
