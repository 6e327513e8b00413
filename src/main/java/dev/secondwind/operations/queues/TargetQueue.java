package dev.secondwind.operations.queues;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Route;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A consumer's queue that operators may reach.
 *
 * @param route null for a queue that was only given to us, whose consumer may not use the starter
 * @param siblings the other known queues with the same dead-letter queue
 * @param keyed whether this application gives it an {@code ordered-by}
 */
public record TargetQueue(
        String name,
        String queue,
        Broker broker,
        String deadLetterQueue,
        @Nullable Route route,
        List<String> siblings,
        boolean keyed) {

    List<String> delayQueues() {
        Route known = route;
        return known == null
                ? List.of()
                : Stream.concat(known.destinations().stream(), known.hops().stream())
                        .map(Destination::queue)
                        .filter(other -> !List.of(
                                        queue, deadLetterQueue, known.alerts().queue())
                                .contains(other))
                        .distinct()
                        .toList();
    }

    /** Whether {@link #delayQueues} hold all of its waiting retries. */
    boolean knowsItsRetries() {
        return route != null && !route.usesPlugin();
    }

    /** Whether the message is this queue's, or may be. */
    public boolean shows(StoredMessage message) {
        String owner = owner(message);
        return owner == null || owner.equals(queue);
    }

    /** Null where the dead-letter queue is shared and the message does not tell whose it is. */
    public @Nullable String owner(StoredMessage message) {
        String named = message.owner();
        if (named != null || siblings.isEmpty()) {
            return requireNonNullElse(named, queue);
        }
        // The binder ends both a partition's queue and its routing key with the partition's index.
        String key = message.routingKey();
        String index = key.substring(Math.max(0, key.lastIndexOf('-')));
        List<String> candidates = Stream.concat(Stream.of(queue), siblings.stream())
                .filter(one -> message.exchange().isEmpty()
                        ? one.equals(key)
                        : index.matches("-[0-9]+") && one.endsWith(index))
                .toList();
        return candidates.size() == 1 ? candidates.get(0) : null;
    }

    public OperatorCopier copier() {
        return new OperatorCopier(queue, deadLetterQueue, broker.factory().getUsername());
    }
}
