package dev.secondwind.control;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.concurrent.BackgroundTask;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.publish.Destination;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.ExpiryRenewal;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.AmqpException;

/** Keeps our queues, and the consumed ones, from being deleted by {@code expires} while they have no consumer. */
public final class KeepAlive extends BackgroundTask implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(KeepAlive.class);
    private static final String TOPIC = "hops";

    /** From the start, and from a round that failed. */
    private static final Duration SHORT_WAIT = Duration.ofSeconds(5);

    /** A third of the shortest expiry that we promise to outlast. Tests shorten it. */
    volatile Duration interval = Duration.ofSeconds(20);

    private final Brokers brokers;
    private final ControlExchanges exchanges;
    private final boolean declare;
    private final Map<Broker, BrokerQueues> byBroker = new ConcurrentHashMap<>();

    /** @param declare false where the hop queues exist from the start, and an instance has no queue for control messages */
    public KeepAlive(Brokers brokers, ControlExchanges exchanges, boolean declare) {
        super("secondwind-keep-alive", Duration.ofMillis(500));
        this.brokers = brokers;
        this.exchanges = exchanges;
        this.declare = declare;
    }

    @Override
    public void covered(CoveredQueue queue) {
        queues(queue.broker()).covered.add(queue);
        roundWithin(SHORT_WAIT);
        // An earlier process may have left retries there.
        queue.route().longHops().forEach(hop -> queue.broker().topology().keepAlive(hop.queue()));
    }

    @Override
    public void released(CoveredQueue queue) {
        BrokerQueues queues = queues(queue.broker());
        Route route = queue.route();
        Set<String> parking = Set.of(route.deadLetters().queue(), route.alerts().queue());
        Set<String> retrying = new HashSet<>(Set.of(route.queue()));
        route.destinations().stream()
                .map(Destination::queue)
                .filter(name -> !parking.contains(name))
                .forEach(retrying::add);
        if (queue.settings().keyOrder() != null) {
            retrying.addAll(
                    List.of(route.waitingKeys().queue(), route.keyBacklog().queue()));
        }
        queues.untilEmpty.addAll(List.of(parking, retrying));
        queues.covered.remove(queue);
    }

    @Override
    public void stop() {
        super.stop();
        byBroker.values().forEach(BrokerQueues::stop);
    }

    @Override
    protected void round() {
        roundWithin(interval);
        brokers.all().forEach(broker -> queues(broker).renewIfDue());
    }

    private BrokerQueues queues(Broker broker) {
        return byBroker.computeIfAbsent(broker, BrokerQueues::new);
    }

    private final class BrokerQueues {
        final Set<CoveredQueue> covered = ConcurrentHashMap.newKeySet();

        /** Of containers that are gone. Each set lives while any of its queues has a message. */
        final Set<Set<String>> untilEmpty = ConcurrentHashMap.newKeySet();

        private final Broker broker;
        private final ExpiryRenewal renewal;
        private final Set<String> announced = new HashSet<>();
        private final AtomicBoolean busy = new AtomicBoolean();
        private volatile long lastBegun;

        BrokerQueues(Broker broker) {
            this.broker = broker;
            this.renewal = new ExpiryRenewal(broker.topology(), broker.factory());
            exchanges.of(broker).listen(TOPIC, message -> {
                if (longHops().contains(message.get("queue"))) {
                    broker.topology().keepAlive(message.get("queue"));
                }
            });
            // The instance that this one replaces renewed them up to an interval ago, so the first round comes soon.
            this.lastBegun = System.nanoTime() - interval.minus(SHORT_WAIT).toNanos();
        }

        /** On a thread of its own, so that a broker that does not answer costs no other one its queues. */
        void renewIfDue() {
            Duration left = untilDue();
            if (left.toNanos() > 0) {
                roundWithin(left);
            } else if (busy.compareAndSet(false, true)) {
                lastBegun = System.nanoTime();
                Threads.detached("secondwind-keep-alive", () -> {
                    try {
                        renew();
                    } finally {
                        busy.set(false);
                        roundWithin(untilDue());
                    }
                });
            }
        }

        void stop() {
            Threads.detached("secondwind-close", this::close);
        }

        private Duration untilDue() {
            return interval.minusNanos(System.nanoTime() - lastBegun);
        }

        private synchronized void renew() {
            Set<String> names = broker.topology().queues();
            covered.forEach(queue -> names.add(queue.name()));
            List<Set<String>> left = List.copyOf(untilEmpty);
            left.forEach(names::addAll);
            if (names.isEmpty() || !isRunning()) {
                renewal.close();
                return;
            }
            try {
                Map<String, Integer> depths = renewal.renew(names);
                left.stream()
                        .filter(set -> set.stream().allMatch(name -> depths.getOrDefault(name, 0) == 0))
                        .forEach(untilEmpty::remove);
                announceHops(depths.keySet());
            } catch (IOException e) {
                log.debug("Could not keep the queues from expiring", e);
                lastBegun = System.nanoTime() - interval.minus(SHORT_WAIT).toNanos();
            }
        }

        /** Tells the other instances, which take over when this one is gone. The broker logs each look that finds none. */
        private void announceHops(Set<String> existing) {
            announced.retainAll(existing);
            try {
                for (String hop : longHops()) {
                    if (declare && existing.contains(hop) && announced.add(hop)) {
                        ControlExchange exchange = exchanges.of(broker);
                        exchange.connect();
                        exchange.send(TOPIC, new ControlMessage("exists", Map.of("queue", hop)))
                                .await();
                    }
                }
            } catch (AmqpException e) {
                log.debug("Could not tell the other instances of a hop queue", e);
            }
        }

        private List<String> longHops() {
            return covered.stream()
                    .flatMap(queue -> queue.route().longHops().stream())
                    .map(Destination::queue)
                    .toList();
        }

        private synchronized void close() {
            renewal.close();
        }
    }
}
