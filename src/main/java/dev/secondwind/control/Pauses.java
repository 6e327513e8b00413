package dev.secondwind.control;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackgroundTask;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.topology.Arguments;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.AmqpException;

/**
 * A queue is paused while the empty queue {@code <queue>.paused} exists. Instances look for it when they start or
 * reconnect, and when a control message tells them to. They do not poll, as the broker logs an error for each queue
 * not found.
 */
public final class Pauses extends BackgroundTask implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(Pauses.class);
    private static final String TOPIC = "pauses";

    /** For an instance that may not declare its own queue, and so gets no control messages. */
    private static final Duration POLL_INTERVAL = Duration.ofSeconds(15);

    private static final Duration RETRY_INTERVAL = Duration.ofSeconds(2);
    private static final Duration SHORT_WAIT = Duration.ofMillis(500);

    private final RateLimitedLog failures = new RateLimitedLog(log::warn);
    private final ControlExchanges exchanges;
    private final boolean declare;
    private final boolean pausable;
    private final Map<Broker, BrokerPauses> byBroker = new ConcurrentHashMap<>();

    public Pauses(ControlExchanges exchanges, boolean declare, boolean pausable) {
        super("secondwind-pauses", SHORT_WAIT);
        this.pausable = pausable;
        this.exchanges = exchanges;
        this.declare = declare;
    }

    @Override
    public void covered(CoveredQueue queue) {
        if (pausable) {
            pausesOf(queue.broker()).add(queue);
        }
    }

    @Override
    public void released(CoveredQueue queue) {
        BrokerPauses pauses = byBroker.get(queue.broker());
        if (pauses != null && pauses.consumers.remove(queue)) {
            soon(() -> pauses.forget(queue));
        }
    }

    public boolean isPaused(Broker broker, String queue) {
        if (!pausable) {
            return false;
        }
        BrokerPauses pauses = pausesOf(broker);
        pauses.refresh();
        Boolean known = pauses.paused.get(queue);
        return known != null ? known : pauses.look(queue);
    }

    public void set(Broker broker, String queue, boolean paused) {
        try (AdminChannels admin = new AdminChannels(broker.factory())) {
            if (!paused) {
                admin.call(channel -> channel.queueDelete(marker(queue)));
            } else if (admin.find(marker(queue)) == null) {
                admin.call(channel ->
                        channel.queueDeclare(marker(queue), true, false, false, Map.of(Arguments.TYPE, "quorum")));
            }
        }
        pausesOf(broker).look(queue);
        exchanges
                .of(broker)
                .send(TOPIC, new ControlMessage("changed", Map.of("queue", queue)))
                .await();
    }

    @Override
    protected void round() {
        byBroker.values().forEach(BrokerPauses::refresh);
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 2;
    }

    private BrokerPauses pausesOf(Broker broker) {
        return byBroker.computeIfAbsent(broker, BrokerPauses::new);
    }

    private static String marker(String queue) {
        return queue + ".paused";
    }

    private final class BrokerPauses {

        private final Broker broker;
        private final ControlExchange exchange;
        private final List<CoveredQueue> consumers = new CopyOnWriteArrayList<>();
        private final Set<CoveredQueue> held = new HashSet<>();
        private final Map<String, Boolean> paused = new ConcurrentHashMap<>();
        private final Set<String> stale = ConcurrentHashMap.newKeySet();

        /** Held across a look, so that an older answer cannot overwrite a newer one. */
        private final ReentrantLock lock = new ReentrantLock();

        /** Queues whose marker the broker user may not look at. */
        private final Set<String> forbidden = new HashSet<>();

        private int connection;
        private boolean listening;
        private long nextLook = System.nanoTime();
        private long nextTry = System.nanoTime();

        BrokerPauses(Broker broker) {
            this.broker = broker;
            this.exchange = exchanges.of(broker);
            exchange.onConnectNeeded(() -> roundWithin(SHORT_WAIT));
            exchange.listen(TOPIC, message -> {
                if (paused.containsKey(message.get("queue")) && stale.add(message.get("queue"))) {
                    soon(this::refresh);
                }
            });
        }

        /** Listens before it looks, so that no change falls between the two. */
        void add(CoveredQueue queue) {
            lock.lock();
            try {
                paused.putIfAbsent(queue.name(), false);
                consumers.add(queue);
                keepListening();
                lookOrKeepStale(queue.name());
                scheduleWhatIsLeft();
            } finally {
                lock.unlock();
            }
        }

        void forget(CoveredQueue queue) {
            lock.lock();
            try {
                held.remove(queue);
                if (consumers.stream().noneMatch(other -> other.name().equals(queue.name()))) {
                    paused.remove(queue.name());
                    stale.remove(queue.name());
                    forbidden.remove(queue.name());
                }
            } finally {
                lock.unlock();
            }
        }

        void refresh() {
            lock.lock();
            try {
                keepListening();
                lookAtStale();
                scheduleWhatIsLeft();
            } finally {
                lock.unlock();
            }
        }

        boolean look(String queue) {
            lock.lock();
            try {
                boolean now = hasMarker(queue);
                if (now) {
                    broker.topology().keepAlive(marker(queue));
                }
                if (!Boolean.valueOf(now).equals(paused.put(queue, now)) && now) {
                    log.warn("'%s' is paused by an operator. Resume it through the console or the deadletters endpoint"
                            .formatted(queue));
                }
                for (CoveredQueue consumer : consumers) {
                    if (consumer.name().equals(queue) && now && held.add(consumer)) {
                        consumer.pause();
                    } else if (consumer.name().equals(queue) && !now && held.remove(consumer)) {
                        consumer.resume();
                    }
                }
                return now;
            } finally {
                lock.unlock();
            }
        }

        /** From RabbitMQ 4.2.6, a passive declare needs a permission on the queue. */
        private boolean hasMarker(String queue) {
            if (!forbidden.contains(queue)) {
                try (AdminChannels admin = new AdminChannels(broker.factory())) {
                    return admin.find(marker(queue)) != null;
                } catch (AmqpException e) {
                    if (AdminChannels.refusal(e) != AMQP.ACCESS_REFUSED) {
                        throw e;
                    }
                    forbidden.add(queue);
                    log.warn(
                            "The broker user may not look at '%s', which marks a pause, so we look by sending it an empty message. Grant the read permission on it"
                                    .formatted(marker(queue)));
                }
            }
            return PauseMarkerProbe.exists(broker, marker(queue));
        }

        private void keepListening() {
            if (System.nanoTime() - nextTry < 0) {
                return;
            }
            Duration wait = POLL_INTERVAL;
            listening = false;
            try {
                if (declare) {
                    int current = exchange.connect();
                    listening = true;
                    if (current == connection) {
                        return;
                    }
                    connection = current;
                    wait = Duration.ZERO;
                }
            } catch (AmqpException e) {
                log.debug("Cannot listen for pauses", e);
                wait = AdminChannels.refusal(e) == 0 ? RETRY_INTERVAL : POLL_INTERVAL;
            }
            nextTry = System.nanoTime() + wait.toNanos();
            if (wait.isZero() || wait.equals(POLL_INTERVAL)) {
                stale.addAll(paused.keySet());
            }
        }

        private void scheduleWhatIsLeft() {
            if (!listening) {
                roundWithin(Duration.ofNanos(nextTry - System.nanoTime()));
            }
            if (!stale.isEmpty()) {
                roundWithin(Duration.ofNanos(Math.max(SHORT_WAIT.toNanos(), nextLook - System.nanoTime())));
            }
        }

        private void lookAtStale() {
            if (System.nanoTime() - nextLook < 0) {
                return;
            }
            for (String queue : List.copyOf(stale)) {
                // Without a connection, each further look would only wait for one too.
                if (!lookOrKeepStale(queue) && !broker.isConnected()) {
                    return;
                }
            }
        }

        private boolean lookOrKeepStale(String queue) {
            // First, so that a control message that comes during the look has it repeated.
            stale.remove(queue);
            try {
                look(queue);
                return true;
            } catch (RuntimeException e) {
                stale.add(queue);
                nextLook = System.nanoTime() + RETRY_INTERVAL.toNanos();
                if (broker.isConnected()) {
                    failures.log(
                            "failed looks for a pause",
                            () -> "Cannot tell whether '%s' is paused (%s). We look again"
                                    .formatted(queue, StackTraces.headline(e)),
                            () -> "");
                }
                return false;
            }
        }
    }
}
