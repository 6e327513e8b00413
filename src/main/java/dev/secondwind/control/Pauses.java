package dev.secondwind.control;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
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
 * reconnect, and when a note tells them to. They do not poll, as the broker logs an error for each queue not found.
 */
public final class Pauses extends Periodic implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(Pauses.class);
    private static final String TOPIC = "pauses";

    /** For an instance that may not declare its own queue, and so hears no notes. */
    private static final Duration POLL_INTERVAL = Duration.ofSeconds(15);

    private final Buses buses;
    private final boolean declare;
    private final boolean pausable;
    private final Map<Broker, Watch> watches = new ConcurrentHashMap<>();

    public Pauses(Buses buses, boolean declare, boolean pausable) {
        super("secondwind-pauses", Duration.ofSeconds(1));
        this.pausable = pausable;
        this.buses = buses;
        this.declare = declare;
    }

    @Override
    public void covered(CoveredQueue queue) {
        if (pausable) {
            watch(queue.broker()).add(queue);
        }
    }

    public boolean isPaused(Broker broker, String queue) {
        if (!pausable) {
            return false;
        }
        Watch watch = watch(broker);
        watch.patrol();
        Boolean known = watch.paused.get(queue);
        return known != null ? known : watch.look(queue);
    }

    public void set(Broker broker, String queue, boolean paused) {
        try (Wire wire = new Wire(broker)) {
            if (!paused) {
                wire.call(channel -> channel.queueDelete(marker(queue)));
            } else if (wire.find(marker(queue)) == null) {
                wire.call(channel ->
                        channel.queueDeclare(marker(queue), true, false, false, Map.of(Arguments.TYPE, "quorum")));
            }
        }
        watch(broker).look(queue);
        buses.of(broker)
                .send(TOPIC, new Note("changed", Map.of("queue", queue)))
                .await();
    }

    @Override
    protected void round() {
        watches.values().forEach(Watch::patrol);
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 2;
    }

    private Watch watch(Broker broker) {
        return watches.computeIfAbsent(broker, Watch::new);
    }

    private static String marker(String queue) {
        return queue + ".paused";
    }

    private final class Watch {

        private final Broker broker;
        private final Bus bus;
        private final List<CoveredQueue> consumers = new CopyOnWriteArrayList<>();
        private final Set<CoveredQueue> held = new HashSet<>();
        private final Map<String, Boolean> paused = new ConcurrentHashMap<>();
        private final Set<String> stale = ConcurrentHashMap.newKeySet();

        /** Held across a look, so that an older answer cannot overwrite a newer one. */
        private final ReentrantLock lock = new ReentrantLock();

        private int connection;
        private long nextTry = System.nanoTime();

        Watch(Broker broker) {
            this.broker = broker;
            this.bus = buses.of(broker);
            bus.listen(TOPIC, note -> {
                if (paused.containsKey(note.get("queue")) && stale.add(note.get("queue"))) {
                    soon(this::patrol);
                }
            });
        }

        /** Listens before it looks, so that no change falls between the two. */
        void add(CoveredQueue queue) {
            paused.putIfAbsent(queue.name(), false);
            consumers.add(queue);
            stale.add(queue.name());
            patrol();
        }

        void patrol() {
            lock.lock();
            try {
                keepListening();
                lookAtStale();
            } finally {
                lock.unlock();
            }
        }

        boolean look(String queue) {
            lock.lock();
            try (Wire wire = new Wire(broker)) {
                boolean now = wire.find(marker(queue)) != null;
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

        private void keepListening() {
            if (System.nanoTime() - nextTry < 0) {
                return;
            }
            Duration wait = POLL_INTERVAL;
            try {
                if (declare) {
                    int current = bus.connect();
                    if (current == connection) {
                        return;
                    }
                    connection = current;
                    wait = Duration.ZERO;
                }
            } catch (AmqpException e) {
                log.debug("Cannot listen for pauses", e);
                wait = Wire.refusal(e) == 0 ? Duration.ofSeconds(2) : POLL_INTERVAL;
            }
            nextTry = System.nanoTime() + wait.toNanos();
            if (wait.isZero() || wait.equals(POLL_INTERVAL)) {
                stale.addAll(paused.keySet());
            }
        }

        private void lookAtStale() {
            for (String queue : List.copyOf(stale)) {
                stale.remove(queue);
                try {
                    look(queue);
                } catch (AmqpException e) {
                    // The next connection, or the next poll, looks again.
                    log.debug("Cannot tell whether '" + queue + "' is paused", e);
                }
            }
        }
    }
}
