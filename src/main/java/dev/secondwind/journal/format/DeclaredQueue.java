package dev.secondwind.journal.format;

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
public record DeclaredQueue(
        String queue,
        String group,
        String topic,
        int partition,
        List<DeclaredBinding> bindings,
        ConsumerMode mode,
        String policy,
        String deadLetterQueue,
        List<String> delayQueues) {

    public enum ConsumerMode {
        NONE(0),
        LISTENS(1),
        POLLS(2);

        final int code;

        ConsumerMode(int code) {
            this.code = code;
        }

        static ConsumerMode of(long code) {
            return code == LISTENS.code ? LISTENS : code == POLLS.code ? POLLS : NONE;
        }
    }

    /** @param type the exchange's, or empty if another application declares it */
    public record DeclaredBinding(String exchange, String type, String key) {

        /** Null where that cannot be told from the key. */
        public @Nullable Boolean matches(String routingKey) {
            return switch (type) {
                case "topic" -> TopicPattern.matches(key, routingKey);
                case "direct" -> key.equals(routingKey);
                case "fanout" -> true;
                case "" -> TopicPattern.matches(key, routingKey) ? true : null;
                default -> null;
            };
        }

        public String label() {
            return exchange + ": " + key;
        }
    }
}
