package dev.secondwind.journal.write;

import java.util.List;
import java.util.function.Predicate;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/**
 * A group's queue that this application knows of, whether or not it reads it.
 *
 * @param partition -1 unless the group is partitioned
 * @param polls whether this application fetches from it on its own schedule, with no consumer
 */
public record GroupQueue(
        String queue,
        String topic,
        String topicType,
        String group,
        int partition,
        List<String> routingKeys,
        boolean polls) {

    /** A bean that knows such queues from elsewhere than our own properties. */
    public interface Finder {
        /** @param onJournalHost tells the connection factories that lead to the journal's virtual host */
        List<GroupQueue> find(Predicate<ConnectionFactory> onJournalHost);
    }

    /** Names no queue, and says that each partitioned group on the topic needs this many. */
    public static GroupQueue partitions(String topic, int count) {
        return new GroupQueue("", topic, "", "", count - 1, List.of(), false);
    }
}
