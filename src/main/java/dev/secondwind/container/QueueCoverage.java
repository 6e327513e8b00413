package dev.secondwind.container;

import static java.util.Objects.requireNonNull;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.KeyOrderSettings;
import dev.secondwind.config.QueueSettings;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.OwnQueues;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.RetryRules;
import dev.secondwind.policy.Schedule;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.ListenerCallbacks;
import dev.secondwind.topology.AppDeclarations;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.Subscription;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Queue;
import org.springframework.beans.factory.BeanFactory;

/** Decides which queues we look after and how, declares what they need, and says so in the log. */
public final class QueueCoverage {

    private static final Log log = LogFactory.getLog(QueueCoverage.class);

    private final ConsumerCatalog catalog;
    private final Brokers brokers;
    private final AppDeclarations app;
    private final ApplicationInstance instance;
    private final BeanFactory beans;
    private final ListenerCallbacks callbacks;
    private final Set<String> announced = ConcurrentHashMap.newKeySet();
    private final Set<String> listenedTo = ConcurrentHashMap.newKeySet();
    private final DeferredDeclarations deferred = new DeferredDeclarations();

    private final Map<CoveredQueue, List<Declaration>> plans = new ConcurrentHashMap<>();

    public QueueCoverage(
            ConsumerCatalog catalog,
            Brokers brokers,
            AppDeclarations app,
            ApplicationInstance instance,
            BeanFactory beans) {
        this.catalog = catalog;
        this.brokers = brokers;
        this.app = app;
        this.instance = instance;
        this.beans = beans;
        this.callbacks = new ListenerCallbacks(beans);
    }

    ConsumerCatalog catalog() {
        return catalog;
    }

    AppDeclarations app() {
        return app;
    }

    Brokers brokers() {
        return brokers;
    }

    ApplicationInstance instance() {
        return instance;
    }

    DeferredDeclarations deferred() {
        return deferred;
    }

    ListenerCallbacks callbacks() {
        return callbacks;
    }

    /** Makes the next look see the beans that have come since the last. */
    void forgetBeans() {
        app.refresh();
    }

    /** Returns null for a queue that we leave alone. */
    @Nullable
    CoveredQueue cover(Broker broker, String queue, ContainerDescription container, boolean online) throws IOException {
        listenedTo.add(queue);
        QueueSettings settings =
                catalog.settings(queue, container.options().overrides().apply(queue));
        Queue known = container.queue(queue);
        known = known != null ? known : app.queue(queue);
        if (known == null && online && settings.disabledBy() == null && !queue.isEmpty() && !queue.startsWith("amq.")) {
            Subscription subscription = catalog.subscription(queue);
            known = broker.topology()
                    .describe(
                            queue,
                            subscription == null
                                    ? Map.of()
                                    : subscription.queueDeclaration().arguments());
        }
        String whyNot = whyLeftAlone(queue, known, settings, container);
        if (whyNot != null) {
            KeyOrderCheck.requireNotLeftAlone(queue, settings, whyNot);
            leaveAlone(
                    queue.startsWith("amq.gen-") || queue.isEmpty()
                            ? "a queue that the broker names"
                            : "'" + queue + "'",
                    whyNot);
            return null;
        }

        RetryRules policy = settings.policy(container.isExclusive() || isSingleActive(known));
        Route route = settings.route(queue, policy);
        Object dlx = known == null ? null : known.getArguments().get(Arguments.DLX);
        List<Declaration> plan = new ArrayList<>(route.declarations());
        if (Arguments.OUR_DLX.equals(dlx)) {
            plan.addAll(route.brokersDeadLetters());
        }
        KeyOrderSettings keyOrder = settings.keyOrder();
        if (keyOrder != null) {
            KeyOrderCheck.require(queue, known, keyOrder, container);
            if (!container.container().isActive()) {
                KeyOrderCheck.setConcurrency(container.container(), keyOrder);
            }
        }
        if (keyOrder != null || (policy.ordered() && !isSingleActive(known))) {
            plan.addAll(route.orderDeclarations(keyOrder != null));
        }
        check(route);
        // Offline, the plan waits until the queue can be looked at, as it may turn out to be one that we leave alone.
        if (online) {
            declare(broker, plan);
        }
        announce(route, policy, keyOrder, Arguments.OUR_DLX.equals(dlx) ? null : dlx);

        String dlq = route.deadLetters().queue();
        CoveredQueue covered = new CoveredQueue(
                broker,
                beans,
                settings,
                policy,
                route,
                new OwnQueues(
                        queue,
                        dlq,
                        other -> !other.equals(queue)
                                && (catalog.parksIn(other, dlq)
                                        || container.options().siblings().test(other, queue))),
                known == null ? null : known.getArguments());
        if (online) {
            plans.put(covered, plan);
            callbacks.tell(observer -> observer.covered(covered));
        }
        return covered;
    }

    /** Undoes {@link #cover}. Does not block. */
    void release(CoveredQueue queue) {
        Broker broker = queue.broker();
        broker.topology().forget(requireNonNull(plans.remove(queue)));
        callbacks.tell(observer -> observer.released(queue));
        Stream.concat(queue.route().destinations().stream(), queue.route().hops().stream())
                .forEach(way -> broker.publisher().release(way.queue()));
        broker.publisher().release(queue.name());
        if (plans.keySet().stream().noneMatch(other -> other.name().equals(queue.name()))) {
            listenedTo.remove(queue.name());
            announced.removeIf(line -> line.startsWith("'" + queue.name() + "'"));
        }
    }

    private static void declare(Broker broker, List<Declaration> plan) throws IOException {
        try {
            broker.topology().declare(plan);
        } catch (IOException | RuntimeException e) {
            // Nothing is covered, so nothing would release it.
            broker.topology().forget(plan);
            throw e;
        }
    }

    /** For a container none of whose queues can be covered. */
    void leaveAlone(ContainerDescription description, String why) {
        for (String queue : description.container().getQueueNames()) {
            KeyOrderCheck.requireNotLeftAlone(
                    queue,
                    catalog.settings(queue, description.options().overrides().apply(queue)),
                    why);
        }
        leaveAlone(ContainerDescription.listenerOf(description.container()), why);
    }

    void leaveAlone(String what, String why) {
        once("Second Wind leaves %s alone: %s".formatted(what, why), log::info);
    }

    boolean isListenedTo(String queue) {
        return listenedTo.contains(queue);
    }

    /** Refuses a route that would hand a retry to another queue too. */
    void check(Route route) {
        route.bindings().forEach(way -> app.requireExclusive(way, catalog.subscriptions()));
    }

    private static @Nullable String whyLeftAlone(
            String name, @Nullable Queue queue, QueueSettings settings, ContainerDescription container) {
        if (settings.disabledBy() != null) {
            return settings.disabledBy() + " is false";
        }
        if (name.isEmpty()
                || name.startsWith("amq.")
                || (queue != null && (!queue.isDurable() || queue.isExclusive() || queue.isAutoDelete()))) {
            return "it is a temporary queue, which a retry could outlive. Use a durable, named queue to get retries";
        }
        if (container.lostOurAdvice()) {
            return "its container's advice chain was replaced. Set that in the container factory to get retries";
        }
        if (container.readsStream()
                || (queue != null && "stream".equals(queue.getArguments().get(Arguments.TYPE)))) {
            return "it is a stream, where every reader would see a retry";
        }
        return null;
    }

    static boolean isSingleActive(@Nullable Queue queue) {
        return queue != null && Boolean.TRUE.equals(queue.getArguments().get(Arguments.SINGLE_ACTIVE_CONSUMER));
    }

    private void announce(
            Route route, RetryRules policy, @Nullable KeyOrderSettings keyOrder, @Nullable Object ownDlx) {
        String retries = policy.schedule().delays().isEmpty()
                ? "no retries"
                : "retries " + (policy.ordered() ? "in place " : "") + "after " + policy.schedule();
        if (keyOrder != null) {
            retries = "in order for each %s, %s".formatted(keyOrder.key(), retries);
        }
        once(
                "'%s': %s, then '%s'%s"
                        .formatted(
                                route.queue(),
                                retries,
                                route.deadLetters().queue(),
                                ownDlx == null
                                        ? ""
                                        : ". Listener failures now go there, and no longer to the queue's own dead-letter exchange '"
                                                + ownDlx + "'"),
                log::info);
        if (!policy.longestWait().equals(Schedule.LONGEST_DELAY)) {
            once(
                    "'%s' waits at most %s between attempts, as shorten-delays-to is set. That is meant for tests"
                            .formatted(route.queue(), Durations.name(policy.longestWait())),
                    log::warn);
        }
    }

    void once(String line, Consumer<String> level) {
        if (announced.add(line)) {
            level.accept(line);
        }
    }
}
