package dev.secondwind.container;

import static java.util.Objects.requireNonNullElseGet;

import dev.secondwind.broker.Broker;
import dev.secondwind.internals.Internals;
import dev.secondwind.listener.RetryAdvice;
import dev.secondwind.listener.UnreadableMessages;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.aopalliance.aop.Advice;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.rabbit.batch.BatchingStrategy;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.RoutingConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;

/** Puts our advice and our connection factory into a container, and declares for its queues. */
final class ContainerSetup {

    private static final long SPRINGS_MONITOR_MILLIS = 10_000;
    private static final long MONITOR_MILLIS = 500;

    private ContainerSetup() {}

    static void install(AttachedContainer attached) {
        AbstractMessageListenerContainer container = attached.description().container();
        ConnectionFactory real = requireNonNullElseGet(
                Internals.ROUTING_CONNECTION_FACTORY.<ConnectionFactory>find(container),
                container::getConnectionFactory);
        ConnectionFactory gated = GatedConnectionFactory.wrap(real, attached);
        container.setConnectionFactory(gated);

        List<Advice> chain = new ArrayList<>();
        chain.add(
                new RetryAdvice(attached.listener(), GatedChannel::retriesOf, attached.gateCheck()::deliveredUngated));
        if (real instanceof RoutingConnectionFactory) {
            chain.add(new LookupKeyAdvice(gated, real));
        }
        attached.description().adviceChain().forEach(chain::add);
        container.setAdviceChain(chain.toArray(Advice[]::new));

        Collection<MessagePostProcessor> processors = Internals.AFTER_RECEIVE_POST_PROCESSORS.find(container);
        if (processors != null && !processors.isEmpty()) {
            container.setAfterReceivePostProcessors(UnreadableMessages.around(List.copyOf(processors)));
        }
        container.setBatchingStrategy(
                UnreadableMessages.around(Internals.BATCHING_STRATEGY.<BatchingStrategy>get(container)));
        // It restarts lost consumers at the first check more than 5 s after the last, which by default makes 10 s.
        if (container instanceof DirectMessageListenerContainer direct
                && Internals.MONITOR_INTERVAL.<Long>get(direct) == SPRINGS_MONITOR_MILLIS) {
            direct.setMonitorInterval(MONITOR_MILLIS);
        }
        // A container fixes its advice chain when it is initialised. This makes one that has been do it again.
        container.shutdown();
    }

    /** Comes ahead of the container's start, so that a fault stops the application's start-up. */
    static void declare(AttachedContainer attached, QueueCoverage coverage) {
        AbstractMessageListenerContainer container = attached.description().container();
        if (!(container.getConnectionFactory() instanceof GatedConnectionFactory chosen)) {
            attached.prefetch().restore();
            coverage.leaveAlone(
                    attached.description(), "its connection factory was replaced. Set that in the container factory");
            return;
        }
        Broker broker = attached.broker(chosen.target);
        for (String queue : container.getQueueNames()) {
            coverage.deferred().run(broker, () -> attached.queues().isWanted(queue), online -> {
                if (online) {
                    attached.cover(broker, queue);
                } else {
                    coverage.cover(broker, queue, attached.description(), false);
                }
            });
        }
    }
}
