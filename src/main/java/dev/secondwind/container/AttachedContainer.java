package dev.secondwind.container;

import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.ContainerState;
import dev.secondwind.broker.Broker;
import dev.secondwind.config.KeyOrderSettings;
import dev.secondwind.flow.OneActiveConsumer;
import dev.secondwind.flow.Prefetch;
import dev.secondwind.listener.ContainerListener;
import dev.secondwind.ordering.KeyedQueue;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.retry.ChannelRetries;
import dev.secondwind.retry.RetryContext;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;

/** What we keep for one listener container, and share among its channels. */
final class AttachedContainer {

    private final ContainerDescription description;
    private final QueueCoverage coverage;
    private final ContainerQueues queues;
    private final ContainerState state;
    private final ContainerListener listener;
    private final Prefetch prefetch;
    private final RetryContext retryContext;
    private final GateCheck gateCheck;

    AttachedContainer(ContainerDescription description, QueueCoverage coverage, ContainerQueues queues) {
        AbstractMessageListenerContainer container = description.container();
        this.description = description;
        this.coverage = coverage;
        this.queues = queues;
        this.state = new ContainerState(container);
        this.listener = new ContainerListener(container, state);
        this.prefetch = new Prefetch(container, state, description.options().prefetch());
        this.retryContext = new RetryContext(
                coverage.instance(),
                coverage.callbacks(),
                coverage.catalog().declares(),
                description.options().onParked());
        this.gateCheck = new GateCheck(container, queues);
    }

    /** Returns null for a queue that we leave alone. */
    @Nullable
    ConsumedQueue cover(Broker broker, String queue) throws IOException {
        listener.onlyOurAdvice(description.hasOnlyOurAdvice());
        return queues.cover(broker, queue, this::withOrder);
    }

    private ConsumedQueue withOrder(CoveredQueue queue) {
        KeyOrderSettings keyOrder = queue.settings().keyOrder();
        if (keyOrder == null) {
            return new ConsumedQueue(queue, null, queue.needsOneActiveConsumer() ? new OneActiveConsumer(queue) : null);
        }
        KeyedQueue keyed = new KeyedQueue(
                queue, coverage.callbacks(), asked -> prefetch.keyedWindow(asked, keyOrder.parallelKeys()));
        queue.blockedKeys(keyed);
        return new ConsumedQueue(queue, keyed, null);
    }

    ChannelRetries retriesOn(ConsumerChannel channel) {
        return ChannelRetries.of(channel, retryContext);
    }

    Broker broker(ConnectionFactory target) {
        return coverage.brokers().of(target);
    }

    ContainerDescription description() {
        return description;
    }

    ContainerQueues queues() {
        return queues;
    }

    ContainerState state() {
        return state;
    }

    ContainerListener listener() {
        return listener;
    }

    Prefetch prefetch() {
        return prefetch;
    }

    GateCheck gateCheck() {
        return gateCheck;
    }
}
