package dev.secondwind.journal;

import java.util.List;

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
        List<GroupQueue> find();
    }
}
