package dev.secondwind.operations;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.broker.Broker;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.Bus;
import dev.secondwind.control.Canaries;
import dev.secondwind.control.Wire;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the operations keep for one broker, from their first use of it. */
final class Desk {

    /** The broker logs an error each time that it is asked for a missing queue, and most hop queues are. */
    private static final long MISSING_NANOS = Duration.ofSeconds(30).toNanos();

    private final Bus bus;
    private final Readers readers;
    private final Ledger ledger;
    private final DeliveryLimits limits;
    private final Map<String, Long> missing = new ConcurrentHashMap<>();
    private final Map<String, Canary> canaries = new ConcurrentHashMap<>();

    Desk(Broker broker, Bus bus, OperationSettings settings, Consumer<String> changed) {
        this.bus = bus;
        this.readers = new Readers(broker, bus);
        this.ledger = new Ledger(broker, bus, readers, changed);
        this.limits = new DeliveryLimits(broker, settings.unlimited());
        bus.listen(Canaries.TOPIC, note -> {
            Canary canary = canaries.get(note.get("job"));
            if (canary != null) {
                canary.hear(note.get("exception"));
            }
        });
    }

    Desk connected() {
        bus.connect();
        return this;
    }

    Readers readers() {
        return readers;
    }

    Ledger ledger() {
        return ledger;
    }

    /** By the id of the job that waits for them. */
    Map<String, Canary> canaries() {
        return canaries;
    }

    /** The target's dead-letter queue or delay queues, once it is known that looking at them deletes nothing. */
    List<String> readable(Target target, boolean waiting) {
        List<String> queues = target.sources(waiting);
        if (waiting) {
            try (Wire wire = new Wire(target.broker())) {
                queues = queues.stream()
                        .filter(queue -> isOccupied(wire.find(queue)))
                        .toList();
            }
        }
        queues.forEach(queue -> limits.requireNone(target, queue, readers.mostLooks(queue)));
        return queues;
    }

    QueueSummary summary(Target target, boolean paused) {
        try (Wire wire = new Wire(target.broker())) {
            AMQP.Queue.DeclareOk main = wire.find(target.queue());
            Long deadLetters = depth(wire, target.deadLetterQueue(), wire::find);
            List<QueueSummary.Delay> delays = new ArrayList<>();
            for (String queue : target.delayQueues()) {
                Long waiting = depth(wire, queue, name -> findSeldom(wire, name));
                if (waiting != null) {
                    delays.add(new QueueSummary.Delay(queue, waiting));
                }
            }
            Readers.Progress progress = readers.progress(target.deadLetterQueue());
            String absent = main == null ? target.queue() : deadLetters == null ? target.deadLetterQueue() : null;
            return new QueueSummary(
                    target.name(),
                    main == null ? 0 : main.getMessageCount(),
                    main == null ? 0 : main.getConsumerCount(),
                    paused,
                    delays,
                    target.deadLetterQueue(),
                    requireNonNullElse(deadLetters, 0L),
                    progress == null ? null : progress.read(),
                    absent == null ? null : "The queue '%s' does not exist".formatted(absent));
        }
    }

    private static boolean isOccupied(AMQP.Queue.@Nullable DeclareOk queue) {
        return queue != null && queue.getMessageCount() + queue.getConsumerCount() > 0;
    }

    /** The broker counts only what no reader holds. */
    private @Nullable Long depth(Wire wire, String queue, Function<String, AMQP.Queue.@Nullable DeclareOk> finder) {
        Readers.Progress before = readers.progress(queue);
        AMQP.Queue.DeclareOk found = finder.apply(queue);
        if (found == null) {
            return null;
        }
        if (before == null && found.getConsumerCount() > 0) {
            // A reader may have begun before this instance listened. It tells again within a moment.
            Threads.waitWhile(
                    () -> readers.progress(queue) == null && wire.hasConsumers(queue),
                    Operations.HEARTBEAT.multipliedBy(2));
            found = requireNonNullElse(wire.find(queue), found);
        }
        Readers.Progress after = readers.progress(queue);
        Readers.Progress held = after != null ? after : before;
        return Math.max(found.getMessageCount(), held == null ? 0 : held.left());
    }

    private AMQP.Queue.@Nullable DeclareOk findSeldom(Wire wire, String queue) {
        Long since = missing.get(queue);
        if (since != null && System.nanoTime() - since < MISSING_NANOS) {
            return null;
        }
        AMQP.Queue.DeclareOk found = wire.find(queue);
        if (found == null) {
            missing.put(queue, System.nanoTime());
        }
        return found;
    }
}
