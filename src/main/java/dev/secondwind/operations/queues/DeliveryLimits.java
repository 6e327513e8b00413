package dev.secondwind.operations.queues;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.QueueLookup;
import dev.secondwind.topology.Route;
import java.util.List;
import java.util.Map;
import org.springframework.amqp.AmqpException;
import org.springframework.util.Assert;

/** Tells whether a delivery limit could delete a queue's messages when they are given back, and so how to read it. */
final class DeliveryLimits {

    private final List<String> unlimited;
    private final QueueLookup lookup;

    DeliveryLimits(List<String> unlimited, QueueLookup lookup) {
        this.unlimited = unlimited;
        this.lookup = lookup;
    }

    BrowsableQueue deadLetters(AdminChannels admin, TargetQueue target) {
        String queue = target.deadLetterQueue();
        Map<String, Object> declared = arguments(admin, target);
        Object type = declared.get(Arguments.TYPE);
        Assert.state(
                !"stream".equals(type),
                () -> "'%s' is not read, as it is a stream. Use a classic or quorum queue".formatted(queue));
        boolean safe = unlimited.contains(queue) || "classic".equals(type) || hasSafetyNet(admin, declared);
        return new BrowsableQueue(
                queue,
                false,
                safe ? BrowsableQueue.NEVER_COPIED : Arguments.looksBeforeCopy(declared, admin.brokerIsAtLeast(4)),
                "quorum".equals(type));
    }

    Map<String, Object> arguments(AdminChannels admin, TargetQueue target) {
        return admin.call(
                channel -> lookup.arguments(channel.getConnection(), target.deadLetterQueue(), expected(target)));
    }

    /** Whether a letter past the limit goes to an error queue of ours, whose consumer is there to put it back. */
    private static boolean hasSafetyNet(AdminChannels admin, Map<String, Object> declared) {
        try {
            return Arguments.hasSafetyNet(declared) && admin.hasConsumers(String.valueOf(declared.get(Arguments.DLK)));
        } catch (AmqpException e) {
            if (AdminChannels.refusal(e) == AMQP.ACCESS_REFUSED) {
                return false;
            }
            throw e;
        }
    }

    private static Map<String, Object> expected(TargetQueue target) {
        Route route = target.route();
        for (Declaration part : route == null ? List.<Declaration>of() : route.deadLetterDeclarations()) {
            if (part instanceof Declaration.OfQueue declared && declared.name().equals(target.deadLetterQueue())) {
                return declared.arguments();
            }
        }
        return Arguments.keeping();
    }
}
