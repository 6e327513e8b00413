package dev.secondwind.container;

import dev.secondwind.broker.Brokers;
import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.config.ConsumerEntry;
import dev.secondwind.config.ListenerOverrides;
import dev.secondwind.flow.Prefetch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectReplyToMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.beans.factory.config.SingletonBeanRegistry;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextRefreshedEvent;

/** Attaches to the application's listener containers, and declares for them before any of them starts. */
public final class ListenerContainers implements SmartLifecycle, ApplicationListener<ContextRefreshedEvent> {

    /** A container that stops with no consumer, as it does while the broker is down, gives no sign of it. */
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(5);

    private static final Duration WHILE_DEFERRED = Duration.ofMillis(250);

    private final ApplicationContext context;
    private final QueueCoverage coverage;
    private final GroupDeclarations groups;
    private final List<AttachedContainer> undeclared = new ArrayList<>();
    private final Set<ContainerQueues> withQueues = ConcurrentHashMap.newKeySet();
    private volatile boolean running;
    private volatile boolean startedUp;
    private final ScheduledRun check = new ScheduledRun(Threads.single("secondwind-containers"), this::check);

    /** @param factories finds the connection factory on which a group's queue is declared */
    public ListenerContainers(
            ApplicationContext context, QueueCoverage coverage, Function<ConsumerEntry, ConnectionFactory> factories) {
        this.context = context;
        this.coverage = coverage;
        this.groups = new GroupDeclarations(coverage, factories);
    }

    /** For a binding's container. Must be called before the container starts. A second call does nothing. */
    public void attach(AbstractMessageListenerContainer container, ContainerOptions options) {
        attach(container, options, () -> true);
    }

    /** The same for a container that is a bean, or that a factory made. */
    void attachOwn(
            AbstractMessageListenerContainer container,
            @Nullable ListenerOverrides overrides,
            Prefetch.Choice prefetch) {
        attach(container, ContainerOptions.of(overrides, prefetch), () -> isRegistered(container));
    }

    private void attach(
            AbstractMessageListenerContainer container, ContainerOptions options, BooleanSupplier registered) {
        if (container instanceof DirectReplyToMessageListenerContainer
                || container.getConnectionFactory() instanceof GatedConnectionFactory) {
            return;
        }
        ContainerDescription description = new ContainerDescription(container, options);
        if (container.getAcknowledgeMode().isAutoAck()) {
            coverage.leaveAlone(
                    description,
                    "with acknowledge mode NONE, the broker forgets a message as it sends it. Use AUTO to get retries");
            return;
        }
        if (container.isActive()) {
            coverage.leaveAlone(
                    description, "it was started before it became a bean. Let Spring start it to get retries");
            return;
        }

        AttachedContainer attached = new AttachedContainer(
                description, coverage, new ContainerQueues(description, coverage, withQueues, !startedUp, registered));
        ContainerSetup.install(attached);
        synchronized (undeclared) {
            if (!running) {
                undeclared.add(attached);
                return;
            }
        }
        coverage.forgetBeans();
        ContainerSetup.declare(attached, coverage);
        checkAgain();
    }

    public void leaveAlone(String what, String why) {
        coverage.leaveAlone(what, why);
    }

    /** Whether start-up may wait for the broker: not if there are listeners, and none of them starts by itself. */
    public boolean mayWaitForBroker() {
        return coverage.deferred().mayWait();
    }

    @Override
    public void start() {
        synchronized (undeclared) {
            coverage.deferred()
                    .mayWait(undeclared.isEmpty()
                            || undeclared.stream()
                                    .anyMatch(each ->
                                            each.description().container().isAutoStartup()));
        }
        coverage.forgetBeans();
        groups.declareEarly();
        List<AttachedContainer> waiting;
        synchronized (undeclared) {
            running = true;
            waiting = List.copyOf(undeclared);
            undeclared.clear();
        }
        InParallel.forEach(waiting, attached -> ContainerSetup.declare(attached, coverage));
        checkAgain();
    }

    private void check() {
        if (running) {
            withQueues.forEach(ContainerQueues::releaseUnwanted);
            coverage.deferred().catchUp();
            checkAgain();
        }
    }

    private void checkAgain() {
        check.within(coverage.deferred().isEmpty() ? CHECK_INTERVAL : WHILE_DEFERRED);
    }

    @Override
    public void stop() {
        running = false;
        check.cancel();
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 2;
    }

    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        // A child context, such as a binder's, reports its own refresh here too.
        if (running && event.getApplicationContext().equals(context)) {
            startedUp = true;
            groups.declareLate();
            checkAgain();
        }
    }

    private boolean isRegistered(AbstractMessageListenerContainer container) {
        return beans(RabbitListenerEndpointRegistry.class)
                        .anyMatch(registry -> registry.getListenerContainers().contains(container))
                || beans(AbstractMessageListenerContainer.class).anyMatch(container::equals);
    }

    /** Only those that exist, as a look must not bring a destroyed one back. */
    private <T> Stream<T> beans(Class<T> type) {
        SingletonBeanRegistry singletons = ((ConfigurableApplicationContext) context).getBeanFactory();
        return Stream.of(context.getBeanNamesForType(type, true, false))
                .map(singletons::getSingleton)
                .filter(type::isInstance)
                .map(type::cast);
    }
}
