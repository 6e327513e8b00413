package dev.secondwind.config;

import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Everything under {@code secondwind}. IDE metadata is generated from it.
 *
 * @param enabled Whether the starter does anything at all.
 * @param declare Whether to declare queues, exchanges and bindings. Turn it off where the broker user may not.
 * @param defaults Settings for every listener on a durable, named queue.
 * @param consumers Groups to declare, and queues with settings of their own, by a name of your choice.
 * @param sender Settings of the MessageSender.
 * @param journal Settings of the journal, which records what happens to each message.
 * @param webhook Settings of the webhook that alerts about dead letters.
 * @param deadLetters Settings of search, replay and the console.
 */
@ConfigurationProperties("secondwind")
public record SecondWindProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue("true") boolean declare,
        @NestedConfigurationProperty @DefaultValue ConsumerProperties defaults,
        @DefaultValue Map<String, ConsumerProperties> consumers,
        @NestedConfigurationProperty @DefaultValue SenderProperties sender,
        @NestedConfigurationProperty @DefaultValue JournalProperties journal,
        @NestedConfigurationProperty @DefaultValue WebhookProperties webhook,
        @NestedConfigurationProperty @DefaultValue DeadLettersProperties deadLetters) {}
