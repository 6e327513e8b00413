package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Instance;
import dev.secondwind.envelope.Traces;
import dev.secondwind.policy.Causes;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.aop.Advice;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.listener.ConditionalRejectingErrorHandler;
import org.springframework.amqp.rabbit.batch.BatchingStrategy;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.util.ErrorHandler;

/** What we add to one listener container. */
final class Attachment {

    private final AbstractMessageListenerContainer container;
    private final Coverage coverage;
    private final Map<List<Object>, Optional<CoveredQueue>> queues = new ConcurrentHashMap<>();
    private final @Nullable ErrorHandler usersErrorHandler;
    private volatile @Nullable ObservationRegistry observations;

    Attachment(AbstractMessageListenerContainer container, Coverage coverage) {
        this.container = container;
        this.coverage = coverage;
        this.usersErrorHandler = isSpringsDefault(container.getErrorHandler()) ? null : container.getErrorHandler();
    }

    /** Must run before the container is initialised, which fixes its advice chain. */
    void install() {
        Object routing = Internals.find(container, "getRoutingConnectionFactory");
        container.setConnectionFactory(GatedConnectionFactory.wrap(
                routing != null ? (ConnectionFactory) routing : container.getConnectionFactory(), this));

        List<Advice> chain = new ArrayList<>(List.of(new RetryAdvice()));
        chain.addAll(List.of(Internals.get(container, "getAdviceChain", Advice[].class)));
        container.setAdviceChain(chain.toArray(Advice[]::new));

        Collection<MessagePostProcessor> processors = Internals.find(container, "getAfterReceivePostProcessors");
        if (processors != null && !processors.isEmpty()) {
            container.setAfterReceivePostProcessors(Guards.around(List.copyOf(processors)));
        }
        container.setBatchingStrategy(
                Guards.around(Internals.get(container, "getBatchingStrategy", BatchingStrategy.class)));
    }

    /** Declares for the container's queues ahead of its start, so that a fault stops the application's start-up. */
    void prepare() {
        Broker broker = broker(((GatedConnectionFactory) container.getConnectionFactory()).target);
        for (String queue : container.getQueueNames()) {
            coverage.atStartUp(broker, online -> {
                if (online) {
                    cover(broker, queue);
                } else {
                    coverage.cover(broker, queue, this, false);
                }
            });
        }
    }

    /** Returns null for a queue that we leave alone. */
    @Nullable
    synchronized CoveredQueue cover(Broker broker, String queue) throws IOException {
        List<Object> key = List.of(broker, queue);
        Optional<CoveredQueue> known = queues.get(key);
        if (known == null) {
            known = Optional.ofNullable(coverage.cover(broker, queue, this, true));
            // Temporary queues can have a new name on each connection.
            if (known.isPresent() || !queue.startsWith("amq.")) {
                queues.put(key, known);
            }
        }
        return known.orElse(null);
    }

    Broker broker(ConnectionFactory factory) {
        return coverage.brokers().of(factory);
    }

    Instance instance() {
        return coverage.instance();
    }

    boolean isActive() {
        return container.isActive();
    }

    boolean isManual() {
        return container.getAcknowledgeMode().isManual();
    }

    boolean isExclusive() {
        return Internals.get(container, "isExclusive", Boolean.class);
    }

    boolean readsStream() {
        return container.getConsumerArguments().containsKey("x-stream-offset");
    }

    /** The container's own description of the queue, if it was given more than a name. */
    @Nullable
    Queue describe(String name) {
        Map<String, Queue> own = requireNonNull(Internals.find(container, "getQueueNamesToQueues"));
        Queue queue = own.get(name);
        boolean bareName = queue == null
                || (queue.isDurable()
                        && !queue.isExclusive()
                        && !queue.isAutoDelete()
                        && queue.getArguments().isEmpty());
        return bareName ? null : queue;
    }

    /** Tells the observation and the application's error handler, and returns the failure as that handler left it. */
    Throwable report(Throwable thrown) {
        ObservationRegistry registry = observations;
        if (registry == null) {
            registry = Internals.get(container, "getObservationRegistry", ObservationRegistry.class);
            observations = registry;
        }
        Observation observation = registry.getCurrentObservation();
        if (observation != null) {
            observation.error(Causes.unwrap(thrown));
        }
        if (usersErrorHandler == null) {
            return thrown;
        }
        try {
            usersErrorHandler.handleError(thrown);
            return thrown;
        } catch (AmqpRejectAndDontRequeueException | ImmediateRequeueAmqpException verdict) {
            return verdict.getCause() == null ? withCause(verdict, thrown) : verdict;
        } catch (ImmediateAcknowledgeAmqpException verdict) {
            // Spring's handler drops a fatal message that has x-death, to end a loop that we do not have.
            return usersErrorHandler instanceof ConditionalRejectingErrorHandler
                            && "Fatal and x-death present".equals(verdict.getMessage())
                    ? Line.nacked(false, thrown)
                    : verdict;
        } catch (RuntimeException | Error broken) {
            if (!Causes.chain(broken).contains(thrown)) {
                Causes.unwrap(thrown)
                        .addSuppressed(new IllegalStateException("The error handler threw " + Traces.headline(broken)));
            }
            return thrown;
        }
    }

    private static Throwable withCause(RuntimeException verdict, Throwable thrown) {
        return verdict instanceof ImmediateRequeueAmqpException
                ? new ImmediateRequeueAmqpException(thrown)
                : new AmqpRejectAndDontRequeueException(String.valueOf(verdict.getMessage()), thrown);
    }

    /** The default handler would only log each failure again, with its body. */
    private static boolean isSpringsDefault(ErrorHandler handler) {
        return handler instanceof ConditionalRejectingErrorHandler
                && handler.getClass().getName().startsWith("org.springframework.amqp.")
                && Internals.get(handler, "getExceptionStrategy", Object.class)
                        .getClass()
                        .getName()
                        .startsWith("org.springframework.amqp.");
    }
}
