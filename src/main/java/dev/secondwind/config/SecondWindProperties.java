package dev.secondwind.config;

import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;

/** Everything under {@code secondwind}, as typed. IDE metadata is generated from it. */
@ConfigurationProperties("secondwind")
public class SecondWindProperties {

    /** Whether the starter does anything at all. */
    private boolean enabled = true;

    /** Whether to declare queues, exchanges and bindings. Turn it off where the broker user may not. */
    private boolean declare = true;

    /** Settings for every listener on a durable, named queue. */
    @NestedConfigurationProperty
    private final RetryProperties defaults = new RetryProperties();

    /** Groups to declare, and queues with settings of their own, by a name of your choice. */
    private final Map<String, ConsumerProperties> consumers = new LinkedHashMap<>();

    /** Settings of the MessageSender. */
    @NestedConfigurationProperty
    private final SenderProperties sender = new SenderProperties();

    /** Settings of the journal, which records what happens to each message. */
    @NestedConfigurationProperty
    private final JournalProperties journal = new JournalProperties();

    /** Settings of the webhook that alerts about dead letters. */
    @NestedConfigurationProperty
    private final WebhookProperties webhook = new WebhookProperties();

    /** Settings of search, replay and the console. */
    @NestedConfigurationProperty
    private final DeadLettersProperties deadLetters = new DeadLettersProperties();

    public DeadLettersProperties getDeadLetters() {
        return deadLetters;
    }

    public boolean isEnabled() {
        return enabled;
    }

    public void setEnabled(boolean enabled) {
        this.enabled = enabled;
    }

    public boolean isDeclare() {
        return declare;
    }

    public void setDeclare(boolean declare) {
        this.declare = declare;
    }

    public RetryProperties getDefaults() {
        return defaults;
    }

    public Map<String, ConsumerProperties> getConsumers() {
        return consumers;
    }

    public SenderProperties getSender() {
        return sender;
    }

    public JournalProperties getJournal() {
        return journal;
    }

    public WebhookProperties getWebhook() {
        return webhook;
    }
}
