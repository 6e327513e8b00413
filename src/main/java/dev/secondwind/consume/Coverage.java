package dev.secondwind.consume;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.Catalog;
import dev.secondwind.config.Settings;
import dev.secondwind.envelope.Home;
import dev.secondwind.envelope.Instance;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.Policy;
import dev.secondwind.policy.Schedule;
import dev.secondwind.topology.AppDeclarations;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.Subscription;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Queue;
import org.springframework.beans.factory.BeanFactory;

/** Decides which queues we look after and how, declares what they need, and says so in the log. */
public final class Coverage {

    private static final Log log = LogFactory.getLog(Coverage.class);
    private static final Duration CONSUMER_TIMEOUT = Duration.ofMinutes(30);

    private final Catalog catalog;
    private final Brokers brokers;
    private final AppDeclarations app;
    private final Instance instance;
    private final Collaborators collaborators;
    private final Set<String> announced = ConcurrentHashMap.newKeySet();
    private final Set<String> listenedTo = ConcurrentHashMap.newKeySet();
    private final Set<Broker> offline = ConcurrentHashMap.newKeySet();

    interface Step {
        void run(boolean online) throws IOException;
    }

    public Coverage(Catalog catalog, Brokers brokers, AppDeclarations app, Instance instance, BeanFactory beans) {
        this.catalog = catalog;
        this.brokers = brokers;
        this.app = app;
        this.instance = instance;
        this.collaborators = new Collaborators(beans);
    }

    Catalog catalog() {
        return catalog;
    }

    AppDeclarations app() {
        return app;
    }

    Brokers brokers() {
        return brokers;
    }

    Instance instance() {
        return instance;
    }

    /** Runs a step against the broker, or without it if it is down, which is found out only once. */
    void atStartUp(Broker broker, Step step) {
        try {
            try {
                if (!offline.contains(broker)) {
                    step.run(true);
                    return;
                }
            } catch (IOException e) {
                offline.add(broker);
                log.warn("The broker cannot be reached (%s). Queues are declared as soon as it can"
                        .formatted(e.getMessage()));
            }
            step.run(false);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes the next look see the beans that have come since the last. */
    void forgetBeans() {
        app.refresh();
    }

    /** Returns null for a queue that we leave alone. */
    @Nullable
    CoveredQueue cover(Broker broker, String queue, Attachment container, boolean online) throws IOException {
        listenedTo.add(queue);
        Settings settings =
                catalog.settings(queue, container.origin().overrides().apply(queue));
        Queue known = container.describe(queue);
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
            leaveAlone(
                    queue.startsWith("amq.gen-") || queue.isEmpty()
                            ? "a queue that the broker names"
                            : "'" + queue + "'",
                    whyNot);
            return null;
        }

        Policy policy = settings.policy(container.isExclusive() || isSingleActive(known));
        Route route = settings.route(queue, policy);
        Object dlx = known == null ? null : known.getArguments().get(Arguments.DLX);
        List<Declaration> plan = new ArrayList<>(route.declarations());
        if (Arguments.OUR_DLX.equals(dlx)) {
            plan.addAll(route.brokersDeadLetters());
        }
        check(route);
        // Offline, the plan waits until the queue can be looked at, as it may turn out to be one that we leave alone.
        if (online) {
            broker.topology().declare(plan);
        }
        announce(route, policy, Arguments.OUR_DLX.equals(dlx) ? null : dlx);

        String dlq = route.deadLetters().queue();
        CoveredQueue covered = new CoveredQueue(
                broker,
                collaborators,
                settings,
                policy,
                route,
                new Home(
                        queue,
                        dlq,
                        other -> !other.equals(queue)
                                && (catalog.parksIn(other, dlq)
                                        || container.origin().siblings().test(other, queue))),
                known == null ? Map.of() : known.getArguments());
        if (online) {
            collaborators.tell(observer -> observer.covered(covered));
        }
        return covered;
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
            String name, @Nullable Queue queue, Settings settings, Attachment container) {
        if (settings.disabledBy() != null) {
            return settings.disabledBy() + " is false";
        }
        if (name.isEmpty()
                || name.startsWith("amq.")
                || (queue != null && (!queue.isDurable() || queue.isExclusive() || queue.isAutoDelete()))) {
            return "it is a temporary queue, which a retry could outlive. Use a durable, named queue to get retries";
        }
        if (container.lostItsAdvice()) {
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

    private void announce(Route route, Policy policy, @Nullable Object ownDlx) {
        String retries = policy.schedule().delays().isEmpty()
                ? "no retries"
                : "retries " + (policy.ordered() ? "in place " : "") + "after " + policy.schedule();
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
        if (policy.ordered() && policy.schedule().total().compareTo(CONSUMER_TIMEOUT) >= 0) {
            once(
                    "'%s' retries in place for %s. Raise the broker's consumer_timeout above that, or it takes the message back first"
                            .formatted(
                                    route.queue(),
                                    Durations.name(policy.schedule().total())),
                    log::warn);
        }
    }

    void once(String line, Consumer<String> level) {
        if (announced.add(line)) {
            level.accept(line);
        }
    }
}
