package dev.secondwind.journal;

import dev.secondwind.topology.TopicPattern;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one instance knows about one queue.
 *
 * @param queue empty where the entry only tells the topic's highest partition
 * @param topic empty if it is bound to nothing that the instance knows
 * @param partition -1 unless the group is partitioned
 * @param policy empty unless the instance listens
 * @param deadLetterQueue empty if the instance does not know it
 */
record Declared(
        String queue,
        String group,
        String topic,
        int partition,
        List<Bound> bindings,
        Reading reading,
        String policy,
        String deadLetterQueue,
        List<String> delayQueues) {

    enum Reading {
        NONE(0),
        LISTENS(1),
        POLLS(2);

        final int code;

        Reading(int code) {
            this.code = code;
        }

        static Reading of(long code) {
            return code == LISTENS.code ? LISTENS : code == POLLS.code ? POLLS : NONE;
        }
    }

    /** @param type the exchange's, or empty if another application declares it */
    record Bound(String exchange, String type, String key) {

        /** Null where that cannot be told from the key. */
        @Nullable
        Boolean matches(String routingKey) {
            return switch (type) {
                case "topic" -> TopicPattern.matches(key, routingKey);
                case "direct" -> key.equals(routingKey);
                case "fanout" -> true;
                case "" -> TopicPattern.matches(key, routingKey) ? true : null;
                default -> null;
            };
        }

        String label() {
            return exchange + ": " + key;
        }
    }
}
