package dev.secondwind.alert;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.concurrent.BackgroundTask;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.control.ControlExchanges;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.queue.SharedByQueues;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.AmqpException;

/** Reports the dead letters that the broker deletes, and at start-up the queues where it could do so unseen. */
public final class Evictions extends BackgroundTask implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(Evictions.class);
    private static final String TOPIC = "evictions";
    private static final ControlMessage QUESTION = new ControlMessage("question", Map.of());

    /** Gathers the deletions of a burst into one message. */
    private static final Duration SHORT_WAIT = Duration.ofMillis(500);

    /** Counts are repeated for the instances that have started since, which carry them through a rolling restart. */
    private static final Duration REPEAT_INTERVAL = Duration.ofSeconds(5);

    private static final Duration AFTER_FAILURE = Duration.ofSeconds(15);

    private final ControlExchanges exchanges;
    private final boolean declare;
    private final RateLimitedLog errors = new RateLimitedLog(log::error);
    private final List<Consumer<Eviction>> listeners = new CopyOnWriteArrayList<>();
    private final Map<Broker, SharedCounts> shared = new ConcurrentHashMap<>();
    private final SharedByQueues<DeadLetterQueueCheck> checks = new SharedByQueues<>();

    /** @param declare false where an instance may not declare its own queue, and so knows only its own counts */
    public Evictions(ControlExchanges exchanges, boolean declare) {
        super("secondwind-evictions", SHORT_WAIT);
        this.exchanges = exchanges;
        this.declare = declare;
    }

    /** What all running instances know of the last seven days. Does not block, and is about a second behind. */
    public List<EvictionTotal> totals(Broker broker, String deadLetterQueue) {
        SharedCounts known = shared(broker);
        if (!known.wanted) {
            known.wanted = true;
            roundWithin(SHORT_WAIT);
        }
        return known.counts.totals(deadLetterQueue);
    }

    /** Names the queue's own TTL or length limit, if it has one and this instance listens to a queue that parks there. */
    public Optional<String> warning(Broker broker, String deadLetterQueue) {
        return checks.find(broker, deadLetterQueue).flatMap(DeadLetterQueueCheck::warning);
    }

    /** The listener hears of the evictions that this instance handles. It must not block. */
    public void listen(Consumer<Eviction> listener) {
        listeners.add(listener);
    }

    @Override
    public void covered(CoveredQueue queue) {
        shared(queue.broker());
        checks.add(
                        queue,
                        queue.route().deadLetters().queue(),
                        () -> new DeadLetterQueueCheck(queue.broker(), queue.route()))
                .runOnce();
    }

    @Override
    public void released(CoveredQueue queue) {
        checks.remove(queue, queue.route().deadLetters().queue());
    }

    /** Below the beans that use this one. Stopped as its dependents, they would end Spring's wait for the listeners. */
    @Override
    public int getPhase() {
        return Brokers.PHASE + 2;
    }

    void report(Eviction eviction) {
        String dlq = eviction.deadLetterQueue();
        if (eviction.isDeletion()) {
            SharedCounts known = shared(eviction.broker());
            known.counts.add(dlq, eviction.reason(), Instant.now());
            known.news = true;
            roundWithin(SHORT_WAIT);
            errors.log(
                    "dead letters deleted from '%s' (%s)".formatted(dlq, eviction.reason()),
                    () -> "The broker deleted a dead letter from '%s'. %s".formatted(dlq, eviction.explanation()),
                    () -> "");
        }
        listeners.forEach(listener -> listener.accept(eviction));
    }

    @Override
    protected void round() {
        shared.values().forEach(SharedCounts::round);
    }

    private SharedCounts shared(Broker broker) {
        return shared.computeIfAbsent(broker, key -> new SharedCounts(exchanges.of(key)));
    }

    /** One broker's counts. The control exchange is not connected for them before there are some, or someone asks. */
    private final class SharedCounts {
        final EvictionCounts counts = new EvictionCounts();
        volatile boolean wanted;
        volatile boolean news;
        private final ControlExchange exchange;
        private int connection;
        private long nextTry = System.nanoTime();
        private long nextRepeat = System.nanoTime();

        SharedCounts(ControlExchange exchange) {
            this.exchange = exchange;
            exchange.listen(TOPIC, message -> {
                if (message.equals(QUESTION)) {
                    news = true;
                } else {
                    counts.merge(message);
                }
                roundWithin(SHORT_WAIT);
            });
            exchange.onConnectNeeded(() -> {
                if (wanted) {
                    roundWithin(SHORT_WAIT);
                }
            });
        }

        void round() {
            boolean any = counts.retain(Instant.now());
            if (any) {
                roundWithin(REPEAT_INTERVAL);
            }
            if (!declare || !(any || wanted)) {
                return;
            }
            if (System.nanoTime() - nextTry < 0) {
                roundWithin(Duration.ofNanos(nextTry - System.nanoTime()));
                return;
            }
            try {
                share(any);
            } catch (AmqpException e) {
                log.debug("Cannot share the counts of deleted dead letters", e);
                nextTry = System.nanoTime() + AFTER_FAILURE.toNanos();
                roundWithin(AFTER_FAILURE);
            }
        }

        private void share(boolean any) {
            int current = exchange.connect();
            if (current != connection) {
                connection = current;
                exchange.send(TOPIC, QUESTION).await();
            }
            if (any) {
                if (news || System.nanoTime() - nextRepeat >= 0) {
                    news = false;
                    nextRepeat = System.nanoTime() + REPEAT_INTERVAL.toNanos();
                    exchange.send(TOPIC, counts.toMessage()).await();
                }
                roundWithin(Duration.ofNanos(nextRepeat - System.nanoTime()));
            }
        }
    }
}
