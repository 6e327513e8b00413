package dev.secondwind.operations.keys;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackgroundTask;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.control.ControlExchanges;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * Carries questions about a queue's keys to its active instance, and the answers back. If that is this instance, the
 * broker is not involved.
 */
public final class KeyExchange extends BackgroundTask implements ConsumerObserver {

    private static final Log log = LogFactory.getLog(KeyExchange.class);
    private static final Duration RECONNECT_WAIT = Duration.ofMillis(500);
    private static final Duration RETRY_INTERVAL = Duration.ofSeconds(2);
    private static final Duration AFTER_REFUSAL = Duration.ofMinutes(1);

    private final ControlExchanges exchanges;
    private final List<String> secrets;
    private final boolean declare;
    private final Set<CoveredQueue> keyed = ConcurrentHashMap.newKeySet();
    private final Map<Broker, ControlExchange> listening = new ConcurrentHashMap<>();
    private final Map<String, CompletableFuture<ControlMessage>> unanswered = new ConcurrentHashMap<>();

    /** For each broker, the oldest question that it may not have confirmed yet. */
    private final Map<Broker, ConfirmedPublishes> watched = new ConcurrentHashMap<>();

    public KeyExchange(ControlExchanges exchanges, List<String> secrets, boolean declare) {
        super("secondwind-key-questions", Duration.ZERO);
        this.exchanges = exchanges;
        this.secrets = secrets;
        this.declare = declare;
    }

    @Override
    public void covered(CoveredQueue queue) {
        if (queue.settings().keyOrder() != null) {
            keyed.add(queue);
            listen(queue.broker());
            roundWithin(Duration.ZERO);
        }
    }

    @Override
    public void released(CoveredQueue queue) {
        keyed.remove(queue);
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 2;
    }

    /** Stays connected, so that the other instances can ask. */
    @Override
    protected void round() {
        if (!declare) {
            return;
        }
        for (Broker broker : keyed.stream().map(CoveredQueue::broker).distinct().toList()) {
            try {
                listen(broker).connect();
            } catch (AmqpException e) {
                log.debug("Cannot listen for questions about keys", e);
                roundWithin(AdminChannels.refusal(e) == 0 ? RETRY_INTERVAL : AFTER_REFUSAL);
            }
        }
    }

    /** The caller cancels the result when it stops waiting. */
    CompletableFuture<ControlMessage> ask(TargetQueue target, String type, Map<String, String> fields) {
        Broker broker = target.broker();
        ControlMessage question = KeyMessages.question(type, target.queue(), secrets, fields);
        ControlMessage own = answer(broker, question);
        if (own != null) {
            return CompletableFuture.completedFuture(own);
        }
        ControlExchange exchange = listen(broker);
        exchange.connect();
        ConfirmedPublishes earlier = watched.get(broker);
        if (earlier != null && earlier.isOpen() && earlier.isOverdue()) {
            // Under an alarm, the questions of an open console would pile up.
            return CompletableFuture.failedFuture(new TimeoutException());
        }
        CompletableFuture<ControlMessage> answer = new CompletableFuture<>();
        unanswered.put(question.get("id"), answer);
        var unused = answer.whenComplete((message, failure) -> unanswered.remove(question.get("id")));
        ConfirmedPublishes sent = exchange.send(KeyMessages.TOPIC, question);
        watched.merge(broker, sent, (old, fresh) -> old.isOpen() ? old : fresh);
        return answer;
    }

    private ControlExchange listen(Broker broker) {
        return listening.computeIfAbsent(broker, unused -> {
            ControlExchange exchange = exchanges.of(broker);
            exchange.listen(KeyMessages.TOPIC, message -> receive(broker, message));
            exchange.onConnectNeeded(() -> roundWithin(RECONNECT_WAIT));
            return exchange;
        });
    }

    private void receive(Broker broker, ControlMessage message) {
        if (message.type().equals(KeyMessages.ANSWER)) {
            CompletableFuture<ControlMessage> answer = unanswered.get(message.get("id"));
            if (answer != null) {
                answer.complete(message);
            }
        } else if (!keyed.isEmpty()) {
            soon(() -> {
                ControlMessage answer = answer(broker, message);
                if (answer != null) {
                    exchanges.of(broker).send(KeyMessages.TOPIC, answer);
                }
            });
        }
    }

    /** Null unless this instance is the active one. */
    private @Nullable ControlMessage answer(Broker broker, ControlMessage question) {
        for (CoveredQueue queue : keyed) {
            BlockedKeys keys = queue.blockedKeys();
            if (queue.broker().equals(broker)
                    && queue.name().equals(question.get("queue"))
                    && keys != null
                    && keys.isActive()) {
                ControlMessage answer = KeyMessages.answer(question, queue, keys, secrets);
                // One that has just stopped being active has no keys, which is not to say that none is blocked.
                return keys.isActive() ? answer : null;
            }
        }
        return null;
    }
}
