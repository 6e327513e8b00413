package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import dev.secondwind.control.Note;
import dev.secondwind.control.Shipment;
import dev.secondwind.control.Wire;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.AmqpIOException;
import org.springframework.amqp.core.Queue;
import org.springframework.util.Assert;

/** A quorum queue counts each look as a delivery, and deletes a message past its limit. Such a queue is not read. */
final class DeliveryLimits {

    private static final Map<String, Object> OURS =
            Map.of(Arguments.TYPE, "quorum", Arguments.DELIVERY_LIMIT, Integer.MAX_VALUE);
    private static final long ENOUGH = 1_000_000;
    private static final int TRIAL_LOOKS = 40;
    private static final int MOST_TRIAL_LOOKS = 5_000;
    private static final long TRIAL_VALID_NANOS = Duration.ofMinutes(1).toNanos();

    private final Broker broker;
    private final List<String> unlimited;
    private final Map<String, Passed> passed = new ConcurrentHashMap<>();

    private record Passed(long lastAt, long mostLooks) {}

    DeliveryLimits(Broker broker, List<String> unlimited) {
        this.broker = broker;
        this.unlimited = unlimited;
    }

    /**
     * @param looked the highest delivery count known in the queue
     * @throws IllegalStateException naming the fix, if looking could delete messages
     */
    void requireNone(Target target, String queue, long looked) {
        try (Wire wire = new Wire(broker)) {
            String danger =
                    unlimited.contains(queue) || wire.find(queue) == null ? null : danger(wire, target, queue, looked);
            Assert.state(
                    danger == null,
                    () ->
                            "'%s' is not read, as each look counts as a delivery and could delete its messages: %s. Replaying or discarding all of it at full speed still works"
                                    .formatted(queue, danger));
        } catch (IOException e) {
            throw new AmqpIOException(e);
        }
    }

    private @Nullable String danger(Wire wire, Target target, String queue, long looked) throws IOException {
        String vouch = "list the queue in secondwind.dead-letters.unlimited";
        Queue declared = broker.topology().describe(queue, expected(target, queue));
        if (declared == null) {
            return "we may not ask the broker how it was declared. If it has no delivery limit, " + vouch;
        }
        Object type = declared.getArguments().get(Arguments.TYPE);
        if ("stream".equals(type)) {
            return "it is a stream. Use a classic or quorum queue";
        }
        if (!"quorum".equals(type)) {
            return null;
        }
        if (!(declared.getArguments().get(Arguments.DELIVERY_LIMIT) instanceof Number limit)) {
            return "it is a quorum queue without x-delivery-limit, so its limit is a policy's, or 20 from RabbitMQ 4.0 on. Give it a policy with delivery-limit 2147483647, then "
                    + vouch;
        }
        if (limit.longValue() < ENOUGH && !(limit.longValue() < 0 && wire.brokerIsAtLeast(4))) {
            return "it has x-delivery-limit %s. Move its messages to a queue with x-delivery-limit 2147483647, or to a classic one"
                    .formatted(limit);
        }
        return !queue.equals(target.deadLetterQueue()) || survivesTrial(wire, queue, looked)
                ? null
                : "a policy gives it a low delivery-limit. Take the queue out of that policy; if it already is, "
                        + vouch;
    }

    /**
     * AMQP cannot read a policy. So a message of our own is looked at many times, in a queue whose name begins and ends
     * like the real one's, which most patterns then match too. Each look is a round trip, so a trial is long only when
     * the real messages are halfway to the longest one so far.
     */
    private boolean survivesTrial(Wire wire, String queue, long looked) {
        Passed before = passed.get(queue);
        long proven = before == null ? 0 : before.mostLooks();
        boolean longer = proven < MOST_TRIAL_LOOKS && looked > proven / 2;
        long looks = longer ? Math.max(TRIAL_LOOKS, 4 * Math.min(looked, MOST_TRIAL_LOOKS / 4)) : TRIAL_LOOKS;
        boolean recent = before != null && System.nanoTime() - before.lastAt() < TRIAL_VALID_NANOS;
        String trial =
                "%s.trial-%s.%s".formatted(queue, UUID.randomUUID().toString().substring(0, 8), queue);
        if ((recent && !longer) || trial.getBytes(UTF_8).length > 255) {
            return true;
        }
        Map<String, Object> arguments = new HashMap<>(OURS);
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

    /** The broker logs an error for each wrong guess. */
    private static Map<String, Object> expected(Target target, String queue) {
        Route route = target.route();
        for (Declaration part : route == null ? List.<Declaration>of() : route.declarations()) {
            if (part instanceof Declaration.OfQueue declared && declared.name().equals(queue)) {
                return declared.arguments();
            }
        }
        return OURS;
    }
}
