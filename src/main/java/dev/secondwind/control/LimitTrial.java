package dev.secondwind.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.springframework.amqp.AmqpException;

/**
 * Finds out whether a policy lowers a quorum queue's delivery limit, which AMQP cannot read. A message of our own is
 * looked at many times, in a queue whose name begins and ends like the real one's, which most patterns then match too.
 * Each look is a round trip, so a longer trial waits until the real messages are halfway to the longest one so far.
 */
public final class LimitTrial {

    /** Above the limits that people usually choose, as a new process knows no count before its first look. */
    private static final int FIRST_LOOKS = 256;

    /** For a policy that was added since. */
    private static final int REPEAT_LOOKS = 40;

    private static final int MOST_LOOKS = 5_000;
    private static final long VALID_NANOS = Duration.ofMinutes(1).toNanos();

    private record Passed(long lastAt, long mostLooks) {}

    private final Broker broker;
    private final Map<String, Passed> passed = new ConcurrentHashMap<>();

    public LimitTrial(Broker broker) {
        this.broker = broker;
    }

    /** @param looked the highest delivery count known in the queue */
    public boolean survives(Wire wire, String queue, long looked) {
        Passed before = passed.get(queue);
        long proven = before == null ? 0 : before.mostLooks();
        boolean longer = proven < MOST_LOOKS && looked >= proven / 2;
        long looks = longer ? Math.max(FIRST_LOOKS, 4 * Math.min(looked, MOST_LOOKS / 4)) : REPEAT_LOOKS;
        boolean recent = before != null && System.nanoTime() - before.lastAt() < VALID_NANOS;
        String trial =
                "%s.trial-%s.%s".formatted(queue, UUID.randomUUID().toString().substring(0, 8), queue);
        if ((recent && !longer) || trial.getBytes(UTF_8).length > 255) {
            return true;
        }
        Map<String, Object> arguments = new HashMap<>(Arguments.keeping());
        // A policy's dead-letter exchange must not get our message.
        arguments.putAll(Map.of("x-expires", 60_000, Arguments.DLX, "", Arguments.DLK, "secondwind.nowhere"));
        try {
            wire.call(channel -> channel.queueDeclare(trial, true, false, false, arguments));
        } catch (AmqpException e) {
            if (Wire.refusal(e) == AMQP.ACCESS_REFUSED) {
                return true;
            }
            throw e;
        }
        try {
            Shipment shipment = new Shipment(broker);
            BooleanSupplier stored = shipment.add(Destination.queue(trial), new Note("trial", Map.of()).raw());
            shipment.await(() -> true);
            // Under an alarm nothing can be stored, and looking must still work.
            if (!stored.getAsBoolean()) {
                return true;
            }
            boolean survived = wire.call(channel -> survivesLooks(channel, trial, looks));
            if (survived) {
                passed.put(queue, new Passed(System.nanoTime(), Math.max(proven, looks)));
            }
            return survived;
        } finally {
            wire.call(channel -> channel.queueDelete(trial));
        }
    }

    private static boolean survivesLooks(Channel channel, String queue, long looks) throws IOException {
        for (long look = 0; look < looks; look++) {
            GetResponse message = channel.basicGet(queue, false);
            if (message == null) {
                return false;
            }
            channel.basicReject(message.getEnvelope().getDeliveryTag(), true);
        }
        return true;
    }
}
