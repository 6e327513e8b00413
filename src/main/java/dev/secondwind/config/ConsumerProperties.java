package dev.secondwind.config;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One entry of {@code secondwind.consumers}. */
public class ConsumerProperties extends RetryProperties {

    /** Topic exchange to declare, with a queue named after the topic and the group. */
    private @Nullable String topic;

    /** Group that shares the queue. Defaults to the entry's name. */
    private @Nullable String group;

    /** Routing keys that bind the queue to the topic. Defaults to "#". */
    private @Nullable List<String> routingKeys;

    /** Queue that is declared elsewhere, instead of a topic. */
    private @Nullable String queue;

    /** Bean name of the connection factory on which the topic is declared. Defaults to the primary one. */
    private @Nullable String connectionFactory;

    public @Nullable String getTopic() {
        return topic;
    }

    public void setTopic(@Nullable String topic) {
        this.topic = topic;
    }

    public @Nullable String getGroup() {
        return group;
    }

    public void setGroup(@Nullable String group) {
        this.group = group;
    }

    public @Nullable List<String> getRoutingKeys() {
        return routingKeys;
    }

    public void setRoutingKeys(@Nullable List<String> routingKeys) {
        this.routingKeys = routingKeys;
    }

    public @Nullable String getQueue() {
        return queue;
    }

    public void setQueue(@Nullable String queue) {
        this.queue = queue;
    }

    public @Nullable String getConnectionFactory() {
        return connectionFactory;
    }

    public void setConnectionFactory(@Nullable String connectionFactory) {
        this.connectionFactory = connectionFactory;
    }
}
