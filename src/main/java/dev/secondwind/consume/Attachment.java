package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Instance;
import dev.secondwind.policy.Causes;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.batch.BatchingStrategy;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.RoutingConnectionFactory;
import org.springframework.amqp.rabbit.connection.SimpleResourceHolder;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;

/** What we add to one listener container. */
final class Attachment {

    private static final long SPRINGS_MONITOR_MILLIS = 10_000;
    private static final long MONITOR_MILLIS = 500;

    private final AbstractMessageListenerContainer container;
    private final Coverage coverage;
    private final Origin origin;
    private final boolean manualByChoice;
    private volatile boolean soleAdvice;
    private final ErrorHandlers errorHandlers;
    private final Transactions transactions;
    private final ConnectionFactory factory;
    private final GatedConnectionFactory gated;
    private final RetryAdvice advice = new RetryAdvice();
    private final Map<List<Object>, Optional<CoveredQueue>> queues = new HashMap<>();
    private final ReentrantLock covering = new ReentrantLock();
    private volatile @Nullable ObservationRegistry observations;

    Attachment(AbstractMessageListenerContainer container, Coverage coverage, Origin origin) {
        this.container = container;
        this.coverage = coverage;
        this.origin = origin;
        this.manualByChoice = isManual();
        this.errorHandlers = new ErrorHandlers(container);
        this.transactions = new Transactions(container);
        this.factory = requireNonNullElseGet(
                Internals.<ConnectionFactory>find(container, "getRoutingConnectionFactory"),
                container::getConnectionFactory);
        this.gated = GatedConnectionFactory.wrap(factory, this);
    }

    void install() {
        container.setConnectionFactory(gated);
        container.setAdviceChain(Stream.concat(Stream.of(advice), adviceChain()).toArray(Advice[]::new));
        Collection<MessagePostProcessor> processors = Internals.find(container, "getAfterReceivePostProcessors");
        if (processors != null && !processors.isEmpty()) {
            container.setAfterReceivePostProcessors(Guards.around(List.copyOf(processors)));
        }
        container.setBatchingStrategy(
                Guards.around(Internals.get(container, "getBatchingStrategy", BatchingStrategy.class)));
        // It restarts lost consumers at the first check more than 5 s after the last, which by default makes 10 s.
        if (container instanceof DirectMessageListenerContainer direct
                && Long.valueOf(SPRINGS_MONITOR_MILLIS).equals(Internals.field(direct, "monitorInterval"))) {
            direct.setMonitorInterval(MONITOR_MILLIS);
        }
        // A container fixes its advice chain when it is initialised. This makes one that has been do it again.
        container.shutdown();
    }

    /** Declares for the container's queues ahead of its start, so that a fault stops the application's start-up. */
    void prepare() {
        if (!(container.getConnectionFactory() instanceof GatedConnectionFactory chosen)) {
            coverage.leaveAlone(
                    "the listener on " + Arrays.toString(container.getQueueNames()),
                    "its connection factory was replaced. Set that in the container factory");
            return;
        }
        Broker broker = broker(chosen.target);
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
    CoveredQueue cover(Broker broker, String queue) throws IOException {
        List<Object> key = List.of(broker, queue);
        soleAdvice =
                adviceChain().count() == 1 && container.getClass().getName().startsWith("org.springframework.amqp.");
        covering.lock();
        try {
            Optional<CoveredQueue> known = queues.get(key);
            if (known == null) {
                known = Optional.ofNullable(coverage.cover(broker, queue, this, true));
                // Temporary queues can have a new name on each connection.
                if (known.isPresent() || !queue.startsWith("amq.")) {
                    queues.put(key, known);
                }
            }
            return known.orElse(null);
        } finally {
            covering.unlock();
        }
    }

    Broker broker(ConnectionFactory target) {
        return coverage.brokers().of(target);
    }

    Instance instance() {
        return coverage.instance();
    }

    Origin origin() {
        return origin;
    }

    Transactions transactions() {
        return transactions;
    }

    boolean isActive() {
        return container.isActive();
    }

    /** Also true for an async listener, whose adapter acks. */
    boolean isManual() {
        return container.getAcknowledgeMode().isManual();
    }

    /** Whether the method is expected to ack by itself. */
    boolean acksByHand(@Nullable Method method) {
        return manualByChoice
                && (method == null || Stream.of(method.getParameterTypes()).anyMatch(Channel.class::isAssignableFrom));
    }

    boolean isExclusive() {
        return Internals.get(container, "isExclusive", Boolean.class);
    }

    boolean readsStream() {
        return container.getConsumerArguments().containsKey("x-stream-offset");
    }

    /** Whether nothing of the application's stands between our advice and this listener. */
    boolean callsDirectly(Object listener) {
        return soleAdvice && listener.equals(container.getMessageListener());
    }

    boolean lostItsAdvice() {
        return adviceChain().noneMatch(advice::equals);
    }

    /** The container's own description of the queue, if it was given more than a name. */
    @Nullable
    Queue describe(String name) {
        List<Queue> own = requireNonNull(Internals.field(container, "queues"));
        return own.stream()
                .filter(queue -> queue.getActualName().equals(name))
                .filter(queue -> !queue.isDurable()
                        || queue.isExclusive()
                        || queue.isAutoDelete()
                        || !queue.getArguments().isEmpty())
                .findFirst()
                .orElse(null);
    }

    /** The container binds its routing key to our factory, and the listener's templates look for it on the real one. */
    void withLookupKey(MethodInvocation invocation) throws Throwable {
        Object key = factory instanceof RoutingConnectionFactory ? SimpleResourceHolder.get(gated) : null;
        if (key == null) {
            invocation.proceed();
            return;
        }
        SimpleResourceHolder.unbind(gated);
        SimpleResourceHolder.bind(factory, key);
        try {
            invocation.proceed();
        } finally {
            SimpleResourceHolder.unbindIfPossible(factory);
            SimpleResourceHolder.bind(gated, key);
        }
    }

    /** Tells the observation and the application's error handler, and returns the failure as that handler left it. */
    Throwable report(Throwable thrown) {
        Observation observation = observation();
        if (observation != null) {
            observation.error(Causes.unwrap(thrown));
        }
        return errorHandlers.consult(thrown);
    }

    /** The one that the container has open on this thread, if it observes its listener. */
    @Nullable
    Observation observation() {
        ObservationRegistry registry = observations;
        if (registry == null) {
            registry = Internals.get(container, "getObservationRegistry", ObservationRegistry.class);
            observations = registry;
        }
        return registry.isNoop() ? null : registry.getCurrentObservation();
    }

    void parked(Delivery delivery, Throwable failure) {
        origin.onParked().accept(requireNonNull(delivery.message), failure);
    }

    private Stream<Advice> adviceChain() {
        return Stream.of(Internals.get(container, "getAdviceChain", Advice[].class));
    }
}
