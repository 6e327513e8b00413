package dev.secondwind.send;

import dev.secondwind.SendException.Reason;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.DedicatedConnection;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Refusal;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Takes each send through its tries: chooses the node, keeps the time, and reads the broker's answer. It never blocks. */
final class SendDispatcher {

    private final Duration timeout;
    private final Map<ConnectionFactory, BrokerNodes> nodes = new ConcurrentHashMap<>();
    private final Set<Attempt> attempts = ConcurrentHashMap.newKeySet();
    private final Set<NodeConnection> retired = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService clock = Threads.single("secondwind-sender-clock");
    private final AtomicBoolean watching = new AtomicBoolean();
    private final Signal ended = new Signal();
    private volatile boolean closed;

    SendDispatcher(Duration timeout) {
        this.timeout = timeout;
    }

    void dispatch(PendingSend send) {
        if (closed) {
            send.outcome.ended(send.failure(Reason.NOT_SENT, "the application is shutting down"));
            return;
        }
        BrokerNodes all = nodesOf(send.address.through());
        Attempt attempt = new Attempt(send, all, all.current());
        attempts.add(attempt);
        String alarm = attempt.connection.blockedBy();
        if (closed) {
            attempt.cancel("the application is shutting down");
        } else if (alarm != null) {
            attempt.cancel("the broker blocks publishers (" + alarm + ")");
        } else {
            attempt.connection.publish(attempt);
            watchDeadlines();
        }
    }

    /** Ends the send now, with whatever is known about it. */
    void abandon(PendingSend send, String why) {
        send.abandoned = true;
        attempts.stream().filter(attempt -> attempt.send == send).forEach(attempt -> attempt.cancel(why));
    }

    /** Gives what is in flight one timeout's time, and then fails it. */
    void close() {
        ended.awaitWhile(() -> !attempts.isEmpty(), timeout);
        closed = true;
        clock.shutdownNow();
        attempts.forEach(attempt -> attempt.cancel("the application shut down before the confirm came"));
        DedicatedConnection.await(CompletableFuture.allOf(
                Stream.concat(retired.stream(), nodes.values().stream().flatMap(all -> all.connections().stream()))
                        .map(NodeConnection::close)
                        .toArray(CompletableFuture[]::new)));
    }

    private BrokerNodes nodesOf(ConnectionFactory factory) {
        BrokerNodes known = nodes.computeIfAbsent(factory, BrokerNodes::new);
        if (!known.isOutdated()) {
            return known;
        }
        if (nodes.remove(factory, known)) {
            known.connections().forEach(connection -> retire(known, connection));
        }
        return nodes.computeIfAbsent(factory, BrokerNodes::new);
    }

    /** Other callers' sends on it keep the rest of their time. */
    private void retire(BrokerNodes all, NodeConnection connection) {
        if (all.retire(connection)) {
            retired.add(connection);
            Threads.after(clock, timeout, () -> {
                retired.remove(connection);
                var unused = connection.close();
            });
        }
    }

    /** One sweep for all attempts costs far less than a timer for each, and it stops when there are none. */
    private void watchDeadlines() {
        if (!watching.get() && watching.compareAndSet(false, true)) {
            Threads.after(clock, Duration.ofMillis(Math.min(100, timeout.toMillis() / 4)), () -> {
                watching.set(false);
                long now = System.nanoTime();
                attempts.stream().filter(attempt -> now - attempt.deadline >= 0).forEach(this::timedOut);
                if (!attempts.isEmpty()) {
                    watchDeadlines();
                }
            });
        }
    }

    private void timedOut(Attempt attempt) {
        NodeConnection connection = attempt.connection;
        if (connection.isSilentFor(timeout)) {
            attempt.nodes.avoid(connection);
            retire(attempt.nodes, connection);
        }
        String alarm = connection.blockedBy();
        attempt.cancel("%s within %s%s"
                .formatted(
                        connection.hasConnected() ? "no confirm came" : "no connection was made",
                        Durations.name(timeout),
                        alarm == null ? "" : ", as the broker blocks publishers (" + alarm + ")"));
    }

    /** One try. The confirm, the clock and the caller race to end it, and the first one counts. */
    private final class Attempt implements PublishRequest {
        final PendingSend send;
        final BrokerNodes nodes;
        final NodeConnection connection;
        final long deadline = System.nanoTime() + timeout.toNanos();

        private boolean mayHaveLeft;
        private boolean over;

        Attempt(PendingSend send, BrokerNodes nodes, NodeConnection connection) {
            this.send = send;
            this.nodes = nodes;
            this.connection = connection;
        }

        @Override
        public Destination destination() {
            return send.destination;
        }

        @Override
        public synchronized @Nullable RawMessage content() {
            if (over) {
                return null;
            }
            mayHaveLeft |= connection.hasConnected();
            return send.content;
        }

        @Override
        public void stored() {
            connection.answered();
            if (end()) {
                send.outcome.ended(null);
                attempts.remove(this);
                ended.changed();
            }
        }

        @Override
        public boolean refused(Refusal refusal) {
            if (end()) {
                switch (refusal.kind()) {
                    case UNROUTABLE -> fail(Reason.UNROUTABLE, "no queue is bound to the topic with a matching key");
                    case NOT_FOUND -> fail(Reason.UNROUTABLE, "the topic does not exist (" + refusal.detail() + ")");
                    case FORBIDDEN -> fail(Reason.FORBIDDEN, refusal.detail());
                    case UNACCEPTABLE -> fail(Reason.INVALID, refusal.detail());
                    case NACKED -> fail(Reason.NACKED, refusal.detail());
                    case UNREACHABLE -> fail(Reason.NOT_SENT, refusal.detail());
                    case UNCONFIRMED -> fail(Reason.UNKNOWN, refusal.detail());
                }
            }
            return false;
        }

        void cancel(String why) {
            if (end()) {
                fail(hasLeft() ? Reason.UNKNOWN : Reason.NOT_SENT, why);
            }
        }

        private void fail(Reason reason, String detail) {
            if (PendingSend.isTransient(reason) && !send.abandoned) {
                nodes.avoid(connection);
            }
            if (send.failed(reason, detail) && !closed) {
                dispatch(send);
            } else {
                send.outcome.ended(send.failure(reason, detail));
            }
            // Last, so that a shutdown does not slip in between two tries.
            attempts.remove(this);
            ended.changed();
        }

        private synchronized boolean hasLeft() {
            return mayHaveLeft;
        }

        private synchronized boolean end() {
            boolean first = !over;
            over = true;
            return first;
        }
    }
}
