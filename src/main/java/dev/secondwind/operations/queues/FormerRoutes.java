package dev.secondwind.operations.queues;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.ConsumerEntry;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.Subscription;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/** Names what an earlier configuration left in the broker: a renamed dead-letter queue, or a removed key's binding. */
public final class FormerRoutes implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(FormerRoutes.class);
    private static final String DEAD_LETTER_QUEUE = "dead-letter-queue";
    private static final String BINDING = "binding";
    private static final String NOTICED = "noticed";

    /** Nobody can tell whether a binding is still there, so its warning ends by itself. */
    private static final Duration BINDING_NAMED_FOR = Duration.ofDays(7);

    private record Key(Broker broker, String queue) {}

    private final ConsumerCatalog catalog;
    private final Set<CoveredQueue> unchecked = ConcurrentHashMap.newKeySet();
    private final Map<Key, List<ControlMessage>> former = new ConcurrentHashMap<>();
    private final AtomicBoolean due = new AtomicBoolean();

    /** The wait gathers the listeners of one start-up into one check. */
    private final Executor delayed =
            CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Threads.onDemand("secondwind-routes"));

    public FormerRoutes(ConsumerCatalog catalog) {
        this.catalog = catalog;
    }

    @Override
    public void covered(CoveredQueue queue) {
        unchecked.add(queue);
        schedule();
    }

    @Override
    public void released(CoveredQueue queue) {
        unchecked.remove(queue);
    }

    List<String> warnings(Broker broker, String queue, AdminChannels admin) {
        Key key = new Key(broker, queue);
        List<String> warnings = new ArrayList<>();
        for (ControlMessage route : former.getOrDefault(key, List.of())) {
            if (!isStillThere(route, admin)) {
                former.computeIfPresent(
                        key,
                        (same, routes) -> routes.stream()
                                .filter(one -> !one.equals(route))
                                .toList());
            } else if (route.type().equals(BINDING)) {
                warnings.add(
                        "The routing key '%s' is no longer configured, but Second Wind removes no binding. Unless it has been unbound since %s, '%s' still gets those messages from '%s'."
                                .formatted(route.get("key"), route.get(NOTICED), queue, route.get("exchange")));
            } else {
                AMQP.Queue.DeclareOk old = admin.find(route.get("name"));
                if (old != null && old.getMessageCount() > 0) {
                    warnings.add(String.format(
                            Locale.ROOT,
                            "'%s' was the dead-letter queue of '%s', and still holds %,d that are not listed here. Move them to the present one.",
                            route.get("name"),
                            queue,
                            old.getMessageCount()));
                }
            }
        }
        return warnings;
    }

    private void schedule() {
        if (!unchecked.isEmpty() && !due.getAndSet(true)) {
            delayed.execute(() -> {
                try {
                    List.copyOf(unchecked).stream()
                            .filter(queue -> queue.broker().isConnected())
                            .collect(Collectors.groupingBy(CoveredQueue::broker))
                            .forEach(this::check);
                } finally {
                    due.set(false);
                    schedule();
                }
            });
        }
    }

    private void check(Broker broker, List<CoveredQueue> queues) {
        try (AdminChannels admin = new AdminChannels(broker.factory())) {
            if (catalog.declares()) {
                RouteRecords.update(broker, admin, records -> compare(queues, records, admin));
            } else {
                compare(queues, new LinkedHashSet<>(), admin);
            }
            queues.stream()
                    .map(CoveredQueue::name)
                    .distinct()
                    .forEach(queue -> warnings(broker, queue, admin).forEach(log::warn));
        } catch (RuntimeException e) {
            log.debug("Could not look for former routes", e);
            if (!broker.isConnected()
                    || (e instanceof AmqpException refused && AdminChannels.refusal(refused) == AMQP.RESOURCE_LOCKED)) {
                return;
            }
        }
        queues.forEach(unchecked::remove);
    }

    /** Remembers the former routes, and returns the records as they should be now. */
    private Set<ControlMessage> compare(List<CoveredQueue> queues, Set<ControlMessage> records, AdminChannels admin) {
        Map<String, List<ControlMessage>> byQueue =
                new HashMap<>(records.stream().collect(Collectors.groupingBy(route -> route.get("queue"))));
        for (CoveredQueue queue : queues) {
            Subscription subscription = subscription(queue.name());
            ControlMessage usual = deadLetterQueue(queue.name(), queue.name() + ".dlq");
            Set<ControlMessage> present = present(queue, subscription);
            Set<ControlMessage> before = new LinkedHashSet<>(byQueue.getOrDefault(queue.name(), List.of()));
            before.add(usual);
            List<ControlMessage> left = before.stream()
                    .filter(route -> !present.contains(withNoticed(route, null)))
                    // The bindings of a queue that is now declared elsewhere are no longer ours.
                    .filter(route -> subscription != null || !route.type().equals(BINDING))
                    .map(route ->
                            route.type().equals(BINDING) && route.get(NOTICED).isEmpty()
                                    ? withNoticed(route, Instant.now().truncatedTo(ChronoUnit.SECONDS))
                                    : route)
                    .filter(route -> isStillThere(route, admin))
                    .toList();
            former.compute(new Key(queue.broker(), queue.name()), (key, old) -> left.isEmpty() ? null : left);
            present.addAll(left);
            // The default name is always looked for, so it needs no record.
            present.remove(usual);
            byQueue.put(queue.name(), List.copyOf(present));
        }
        return byQueue.values().stream().flatMap(List::stream).collect(Collectors.toSet());
    }

    private @Nullable Subscription subscription(String queue) {
        return catalog.entries().stream()
                .filter(entry -> entry.queue().equals(queue))
                .map(ConsumerEntry::subscription)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private static Set<ControlMessage> present(CoveredQueue queue, @Nullable Subscription subscription) {
        Set<ControlMessage> routes = new LinkedHashSet<>();
        String name = queue.route().deadLetters().queue();
        routes.add(deadLetterQueue(queue.name(), name));
        if (subscription != null) {
            subscription
                    .routingKeys()
                    .forEach(key -> routes.add(new ControlMessage(
                            BINDING, Map.of("queue", queue.name(), "exchange", subscription.topic(), "key", key))));
        }
        return routes;
    }

    private static ControlMessage deadLetterQueue(String queue, String name) {
        return new ControlMessage(DEAD_LETTER_QUEUE, Map.of("queue", queue, "name", name));
    }

    private static ControlMessage withNoticed(ControlMessage route, @Nullable Instant at) {
        Map<String, String> fields = new HashMap<>(route.fields());
        fields.compute(NOTICED, (name, old) -> at == null ? null : at.toString());
        return new ControlMessage(route.type(), fields);
    }

    private static boolean isStillThere(ControlMessage route, AdminChannels admin) {
        return route.type().equals(BINDING)
                ? Instant.parse(route.get(NOTICED)).plus(BINDING_NAMED_FOR).isAfter(Instant.now())
                : admin.find(route.get("name")) != null;
    }
}
