package dev.secondwind.operations.audit;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.broker.admin.OperationsConnection;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.HeldMessage;
import dev.secondwind.operations.browse.MessageBatch;
import dev.secondwind.operations.browse.QueueBrowsers;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Refusal;
import dev.secondwind.topology.Arguments;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.springframework.amqp.AmqpException;

/** The queue of the audit records. When it is full, the oldest go, whatever a policy says about its overflow. */
final class AuditQueue {

    static final String NAME = "secondwind.audit";
    static final int MAX_RECORDS = 20_000;

    private static final Map<String, Object> ARGUMENTS =
            Map.of(Arguments.TYPE, "quorum", Arguments.DELIVERY_LIMIT, Integer.MAX_VALUE, "x-max-length", MAX_RECORDS);

    /** Each removes a quarter, and a policy may have set a limit far below the length. */
    private static final int MAX_TRIMS = 25;

    /** A new quorum queue confirms messages before it would survive a crash of its node. */
    private static final Duration UNTIL_DURABLE = Duration.ofSeconds(1);

    private final Broker broker;
    private final OperationsConnection connection;
    private final QueueBrowsers browsers;
    private final boolean declare;
    private volatile long durableAt = System.nanoTime();

    AuditQueue(Broker broker, OperationsConnection connection, QueueBrowsers browsers, boolean declare) {
        this.broker = broker;
        this.connection = connection;
        this.browsers = browsers;
        this.declare = declare;
    }

    /** @throws AmqpException unless the broker has confirmed the record */
    void store(RawMessage record) {
        for (int tries = 0; ; tries++) {
            ConfirmedPublishes publishes = offer(record);
            String trouble = publishes.await();
            if (trouble == null) {
                broker.topology().keepAlive(NAME);
                return;
            }
            Refusal refusal = publishes.refusal();
            Refusal.Kind kind = refusal == null ? null : refusal.kind();
            if (kind == Refusal.Kind.UNROUTABLE && declare && tries == 0) {
                create();
            } else if (kind != Refusal.Kind.NACKED || tries == MAX_TRIMS || !trim()) {
                throw new AmqpException(trouble);
            }
        }
    }

    /** Does not wait, and does nothing about a refusal. */
    ConfirmedPublishes offer(RawMessage record) {
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        publishes.add(Destination.queue(NAME), record);
        return publishes;
    }

    void awaitDurable() {
        Threads.sleep(Duration.ofNanos(Math.max(0, durableAt - System.nanoTime())));
    }

    void scan(Consumer<StoredMessage> visitor) {
        browsers.scan(source(), visitor);
    }

    private static BrowsableQueue source() {
        return new BrowsableQueue(NAME, false, Arguments.LOOKS_BEFORE_COPY, false);
    }

    private void create() {
        try (AdminChannels admin = connection.admin()) {
            if (admin.find(NAME) == null) {
                admin.call(channel -> channel.queueDeclare(NAME, true, false, false, ARGUMENTS));
                durableAt = System.nanoTime() + UNTIL_DURABLE.toNanos();
            }
        }
    }

    /** A full quorum queue accepts messages again at 80% of its limit. False if there was nothing to remove. */
    private boolean trim() {
        return browsers.read(source(), 1_000, QueueBrowsers.failAfterTimeout(NAME), browser -> {
            long surplus = (browser.total() + 3) / 4;
            for (MessageBatch batch; surplus > 0 && (batch = browser.next()) != null; ) {
                List<HeldMessage> oldest = batch.messages()
                        .subList(0, (int) Math.min(surplus, batch.messages().size()));
                batch.remove(oldest);
                surplus -= oldest.size();
            }
            browser.keepOrder();
            return browser.total() > 0;
        });
    }
}
