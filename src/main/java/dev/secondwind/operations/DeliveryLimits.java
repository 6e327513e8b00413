package dev.secondwind.operations;

import dev.secondwind.broker.Broker;
import dev.secondwind.control.LimitTrial;
import dev.secondwind.control.Wire;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpIOException;
import org.springframework.amqp.core.Queue;
import org.springframework.util.Assert;

/** A quorum queue counts each look as a delivery, and deletes a message past its limit. Such a queue is not read. */
final class DeliveryLimits {

    private final Broker broker;
    private final List<String> unlimited;
    private final LimitTrial trial;

    DeliveryLimits(Broker broker, List<String> unlimited) {
        this.broker = broker;
        this.unlimited = unlimited;
        this.trial = new LimitTrial(broker);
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
        if (limit.longValue() < Arguments.AS_GOOD_AS_NO_LIMIT && !(limit.longValue() < 0 && wire.brokerIsAtLeast(4))) {
            return "it has x-delivery-limit %s. Move its messages to a queue with x-delivery-limit 2147483647, or to a classic one"
                    .formatted(limit);
        }
        return !queue.equals(target.deadLetterQueue()) || trial.survives(wire, queue, looked)
                ? null
                : "a policy gives it a low delivery-limit. Take the queue out of that policy; if it already is, "
                        + vouch;
    }

    /** The broker logs an error for each wrong guess. */
    private static Map<String, Object> expected(Target target, String queue) {
        Route route = target.route();
        for (Declaration part : route == null ? List.<Declaration>of() : route.declarations()) {
            if (part instanceof Declaration.OfQueue declared && declared.name().equals(queue)) {
                return declared.arguments();
            }
        }
        return Arguments.keeping();
    }
}
