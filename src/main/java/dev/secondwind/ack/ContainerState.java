package dev.secondwind.ack;

import dev.secondwind.internals.Internals;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;

/** What a channel's deliveries need to know of the listener container that they go to. */
public final class ContainerState {

    private final AbstractMessageListenerContainer container;
    private final boolean manualByChoice;
    private volatile @Nullable ObservationRegistry observations;

    /** Must be made before an async listener turns the container to manual acks. */
    public ContainerState(AbstractMessageListenerContainer container) {
        this.container = container;
        this.manualByChoice = isManual();
    }

    public boolean isActive() {
        return container.isActive();
    }

    /** Also true for an async listener, whose adapter acks. */
    public boolean isManual() {
        return container.getAcknowledgeMode().isManual();
    }

    /** Whether the user chose manual acks. */
    public boolean acksByHand() {
        return manualByChoice;
    }

    /** How many messages the container needs in hand before it acks. */
    public int messagesPerAck() {
        int count = container instanceof SimpleMessageListenerContainer
                ? Internals.BATCH_SIZE.<Integer>get(container)
                : container instanceof DirectMessageListenerContainer
                        ? Internals.MESSAGES_PER_ACK.<Integer>get(container)
                        : 1;
        return Math.max(1, count);
    }

    /** The one that the container has open on this thread, if it observes its listener. */
    public @Nullable Observation observation() {
        ObservationRegistry registry = observations;
        if (registry == null) {
            registry = Internals.OBSERVATION_REGISTRY.<ObservationRegistry>get(container);
            observations = registry;
        }
        return registry.isNoop() ? null : registry.getCurrentObservation();
    }
}
