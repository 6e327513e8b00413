package dev.secondwind.deadletter;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.broker.Broker;
import dev.secondwind.consume.AckGate;
import dev.secondwind.envelope.AlertProgress;
import dev.secondwind.envelope.DeadLetters;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Traces;
import dev.secondwind.log.StormLog;
import dev.secondwind.publish.Channels;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Parcel;
import dev.secondwind.publish.Refusal;
import dev.secondwind.publish.Threads;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.RabbitUtils;

/**
 * The consumer of one error queue. An alert is acked once every handler has succeeded. If one throws, the alert waits,
 * longer each time, and then goes to the back of the queue with a note of the handlers that are done.
 */
final class ErrorQueue {

    private static final Log log = LogFactory.getLog(ErrorQueue.class);
    private static final int PREFETCH = 100;
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    private final Broker broker;
    private final String queue;
    private final Destination errorQueue;
    private final StormLog storm = new StormLog(log::warn);
    private volatile @Nullable Connection connection;
    private volatile @Nullable Reader reader;
    private int failedConnects;
    private int roundsToSkip;

    ErrorQueue(Broker broker, String queue, Destination errorQueue) {
        this.broker = broker;
        this.queue = queue;
        this.errorQueue = errorQueue;
    }

    /** Starts consuming unless it is; called again and again from one thread. */
    void connect(Map<String, DeadLetterHandler> handlers, ScheduledExecutorService calls) {
        Reader current = reader;
        if ((current != null && current.isSound()) || roundsToSkip-- > 0) {
            return;
        }
        try {
            close();
            if (current != null || failedConnects > 0) {
                broker.topology().repair(errorQueue.queue());
            }
            Connection opened = broker.factory().createConnection();
            connection = opened;
            current = new Reader(Channels.open(opened.getDelegate()), handlers, calls);
            reader = current;
            current.getChannel().basicQos(PREFETCH);
            current.getChannel().basicConsume(errorQueue.queue(), false, current);
            failedConnects = 0;
            if (calls.isShutdown()) {
                // The stop came meanwhile. This reader would hold alerts that nothing handles, even after a restart.
                close();
            }
        } catch (IOException | RuntimeException e) {
            roundsToSkip = Math.min(5, failedConnects++);
            // The listener containers already say so when the broker is down.
            if (e.getCause() instanceof ShutdownSignalException signal && !signal.isHardError()) {
                storm.log(
                        "failures to consume '" + errorQueue.queue() + "'",
                        () -> "Cannot consume '%s', so no handler hears of dead letters: %s"
                                .formatted(errorQueue.queue(), signal.getMessage()),
                        () -> "");
            }
        }
    }

    void pause() {
        Reader current = reader;
        if (current != null) {
            current.paused = true;
        }
    }

    void close() {
        Reader current = reader;
        reader = null;
        if (current != null) {
            current.gate.flush(true);
            RabbitUtils.closeChannel(current.getChannel());
        }
        RabbitUtils.closeConnection(connection);
        connection = null;
    }

    private final class Reader extends DefaultConsumer {
        private final Map<String, DeadLetterHandler> handlers;
        private final ScheduledExecutorService calls;
        private final @Nullable Long queueCreatedAt = broker.topology().createdAt(errorQueue.queue());
        private final AckGate<Envelope> gate;
        private final AtomicInteger unsettled = new AtomicInteger();
        private volatile long lastHeard = System.nanoTime();
        volatile boolean paused;

        Reader(Channel channel, Map<String, DeadLetterHandler> handlers, ScheduledExecutorService calls) {
            super(channel);
            this.handlers = handlers;
            this.calls = calls;
            this.gate = new AckGate<>(channel, false, broker.acks());
            gate.prefetch(PREFETCH);
        }

        /**
         * When a queue is deleted and at once declared again, RabbitMQ 3.10 can keep its consumer, assign it messages
         * and never send them. So a reader is replaced once we declare the queue, or, as another instance may have
         * done so, after a long silence.
         */
        boolean isSound() {
            return getChannel().isOpen()
                    && !paused
                    && Objects.equals(queueCreatedAt, broker.topology().createdAt(errorQueue.queue()))
                    && (unsettled.get() > 0 || System.nanoTime() - lastHeard < LONGEST_SILENCE.toNanos());
        }

        @Override
        public void handleCancel(String consumerTag) {
            paused = true;
        }

        @Override
        public void handleDelivery(String consumerTag, Envelope envelope, BasicProperties properties, byte[] body) {
            lastHeard = System.nanoTime();
            unsettled.incrementAndGet();
            gate.arrived(envelope.getDeliveryTag(), envelope);
            Threads.after(calls, Duration.ZERO, () -> {
                if (!paused && getChannel().isOpen()) {
                    handle(envelope, new Raw(properties, body));
                }
            });
        }

        private void handle(Envelope envelope, Raw alert) {
            AlertProgress progress = AlertProgress.of(envelope, alert);
            Set<String> handled = new LinkedHashSet<>(progress.handled());
            List<CompletableFuture<?>> deferred = new ArrayList<>();
            handlers.forEach((name, handler) -> {
                if (!handled.contains(name) && call(name, handler, alert, deferred)) {
                    handled.add(name);
                }
            });
            long tag = envelope.getDeliveryTag();
            var unused = CompletableFuture.allOf(deferred.toArray(CompletableFuture[]::new))
                    .thenRun(() -> settle(tag, alert, progress, handled));
        }

        private void settle(long tag, Raw alert, AlertProgress progress, Set<String> handled) {
            if (handled.containsAll(handlers.keySet())) {
                ack(tag);
                return;
            }
            Raw again = new AlertProgress(handled, progress.rounds() + 1)
                    .stamp(alert, getChannel().getConnection().getFrameMax());
            Duration pause =
                    Duration.ofSeconds(Math.min(LONGEST_PAUSE.toSeconds(), 1L << Math.min(progress.rounds(), 10)));
            Threads.after(calls, pause, () -> broker.publisher().publish(new Requeued(tag, again)));
        }

        private boolean call(String name, DeadLetterHandler handler, Raw alert, List<CompletableFuture<?>> deferred) {
            try {
                DeadLetter letter = DeadLetters.read(queue, alert, Instant.now());
                if (handler instanceof DeferringHandler deferring) {
                    deferred.add(deferring.defer(letter));
                } else {
                    handler.handle(letter);
                }
                return true;
            } catch (Exception | Error e) {
                storm.log(
                        "failures of the dead-letter handler '" + name + "' on '" + queue + "'",
                        () -> "The dead-letter handler '%s' failed on a message from '%s', and gets it again later: %s"
                                .formatted(name, queue, Traces.headline(e)),
                        () -> Traces.render(e));
                return false;
            }
        }

        private void ack(long tag) {
            gate.ack(tag, false);
            unsettled.decrementAndGet();
        }

        private final class Requeued implements Parcel {
            private final long tag;
            private final Raw content;

            Requeued(long tag, Raw content) {
                this.tag = tag;
                this.content = content;
            }

            @Override
            public Destination destination() {
                return errorQueue;
            }

            @Override
            public @Nullable Raw content() {
                return getChannel().isOpen() ? content : null;
            }

            @Override
            public void stored() {
                Threads.after(broker.acks(), broker.topology().untilDurable(errorQueue.queue()), () -> ack(tag));
            }

            @Override
            public boolean refused(Refusal refusal) {
                if (refusal.kind() != Refusal.Kind.UNACCEPTABLE) {
                    return true;
                }
                // Too large to publish, so the original goes back in its place, having had its pause.
                Threads.after(broker.acks(), Duration.ZERO, () -> requeue(tag));
                return false;
            }
        }

        private void requeue(long tag) {
            gate.reject(tag, true);
            unsettled.decrementAndGet();
        }
    }
}
