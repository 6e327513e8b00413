package dev.secondwind.send;

import dev.secondwind.SendException.Reason;
import dev.secondwind.envelope.Raw;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.OwnConnection;
import dev.secondwind.publish.Parcel;
import dev.secondwind.publish.Refusal;
import dev.secondwind.publish.Threads;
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
final class Dispatcher {

    private final Duration timeout;
    private final Map<ConnectionFactory, Nodes> nodes = new ConcurrentHashMap<>();
    private final Set<Flight> flights = ConcurrentHashMap.newKeySet();
    private final Set<Wire> retired = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService clock = Threads.single("secondwind-sender-clock");
    private final AtomicBoolean ticking = new AtomicBoolean();
    private volatile boolean closed;

    Dispatcher(Duration timeout) {
        this.timeout = timeout;
    }

    void dispatch(Send send) {
        if (closed) {
            send.outcome.ended(send.failure(Reason.NOT_SENT, "the application is shutting down"));
            return;
        }
        Nodes all = nodes.computeIfAbsent(send.draft.through(), Nodes::new);
        Flight flight = new Flight(send, all, all.current());
        flights.add(flight);
        String alarm = flight.wire.blockedBy();
        if (closed) {
            flight.callOff("the application is shutting down");
        } else if (alarm != null) {
            flight.callOff("the broker blocks publishers (" + alarm + ")");
        } else {
            flight.wire.publish(flight);
            keepTime();
        }
    }

    /** Ends the send now, with whatever is known about it. */
    void abandon(Send send, String why) {
        send.abandoned = true;
        flights.stream().filter(flight -> flight.send == send).forEach(flight -> flight.callOff(why));
    }

    /** Gives what is in flight one timeout's time, and then fails it. */
    void close() {
        Threads.waitWhile(() -> !flights.isEmpty(), timeout);
        closed = true;
        clock.shutdownNow();
        flights.forEach(flight -> flight.callOff("the application shut down before the confirm came"));
        OwnConnection.await(CompletableFuture.allOf(
                Stream.concat(retired.stream(), nodes.values().stream().flatMap(all -> all.wires().stream()))
                        .map(Wire::close)
                        .toArray(CompletableFuture[]::new)));
    }

    /** One sweep for all flights costs far less than a timer for each, and it stops when there are none. */
    private void keepTime() {
        if (!ticking.get() && ticking.compareAndSet(false, true)) {
            Threads.after(clock, Duration.ofMillis(Math.min(100, timeout.toMillis() / 4)), () -> {
                ticking.set(false);
                long now = System.nanoTime();
                flights.stream().filter(flight -> now - flight.deadline >= 0).forEach(this::timedOut);
                if (!flights.isEmpty()) {
                    keepTime();
                }
            });
        }
    }

    private void timedOut(Flight flight) {
        Wire wire = flight.wire;
        if (wire.isSilentFor(timeout)) {
            flight.nodes.avoid(wire);
            if (flight.nodes.retire(wire)) {
                // Other callers' sends on it keep the rest of their time.
                retired.add(wire);
                Threads.after(clock, timeout, () -> {
                    retired.remove(wire);
                    var unused = wire.close();
                });
            }
        }
        String alarm = wire.blockedBy();
        flight.callOff("%s within %s%s"
                .formatted(
                        wire.hasConnected() ? "no confirm came" : "no connection was made",
                        Durations.name(timeout),
                        alarm == null ? "" : ", as the broker blocks publishers (" + alarm + ")"));
    }

    /** One try. The confirm, the clock and the caller race to end it, and the first one counts. */
    private final class Flight implements Parcel {
        final Send send;
        final Nodes nodes;
        final Wire wire;
        final long deadline = System.nanoTime() + timeout.toNanos();

        private boolean mayHaveLeft;
        private boolean over;

        Flight(Send send, Nodes nodes, Wire wire) {
            this.send = send;
            this.nodes = nodes;
            this.wire = wire;
        }

        @Override
        public Destination destination() {
            return send.destination;
        }

        @Override
        public synchronized @Nullable Raw content() {
            if (over) {
                return null;
            }
            mayHaveLeft |= wire.hasConnected();
            return send.content;
        }

        @Override
        public void stored() {
            wire.answered();
            if (end()) {
                send.outcome.ended(null);
                flights.remove(this);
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

        void callOff(String why) {
            if (end()) {
                fail(hasLeft() ? Reason.UNKNOWN : Reason.NOT_SENT, why);
            }
        }

        private void fail(Reason reason, String detail) {
            if (Send.isTransient(reason) && !send.abandoned) {
                nodes.avoid(wire);
            }
            if (send.failed(reason, detail) && !closed) {
                dispatch(send);
            } else {
                send.outcome.ended(send.failure(reason, detail));
            }
            // Last, so that a shutdown does not slip in between two tries.
            flights.remove(this);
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
