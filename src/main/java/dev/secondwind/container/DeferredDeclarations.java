package dev.secondwind.container;

import dev.secondwind.broker.Broker;
import dev.secondwind.concurrent.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Runs start-up's steps against a broker, and keeps them for later if it is down, which is found out only once. */
final class DeferredDeclarations {

    private static final Log log = LogFactory.getLog(DeferredDeclarations.class);

    /** Time for a broker that is up to answer, so that its queues exist when start-up returns. */
    private static final Duration BRIEF_WAIT = Duration.ofSeconds(1);

    private static final Duration CONNECT_INTERVAL = Duration.ofSeconds(10);

    interface Step {
        /** @param online false while the broker is down, when a step can only check its plan */
        void run(boolean online) throws IOException;
    }

    private record Deferred(Step step, BooleanSupplier wanted) {}

    /** A broker stays here once it was unreachable. It is then tried only while it is connected. */
    private final Map<Broker, Queue<Deferred>> deferred = new ConcurrentHashMap<>();

    private volatile boolean mayWait = true;
    private long lastTry = System.nanoTime();

    /** False where the application itself would start without connecting. */
    void mayWait(boolean may) {
        mayWait = may;
    }

    boolean mayWait() {
        return mayWait;
    }

    /** @param wanted whether the step is still to run when the broker has come */
    void run(Broker broker, BooleanSupplier wanted, Step step) {
        try {
            if (broker.isConnected() || !deferred.containsKey(broker)) {
                connect(broker);
                step.run(true);
                return;
            }
        } catch (IOException e) {
            log.warn("The broker cannot be reached (%s). Queues are declared as soon as it can"
                    .formatted(e.getMessage()));
        }
        try {
            step.run(false);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        deferred.computeIfAbsent(broker, key -> new ConcurrentLinkedQueue<>()).add(new Deferred(step, wanted));
    }

    boolean isEmpty() {
        return deferred.values().stream().allMatch(Queue::isEmpty);
    }

    /** Runs what waits for a broker that is connected now. One thread calls it. */
    @SuppressWarnings("FutureReturnValueIgnored") // A later call sees whether the try has connected.
    void catchUp() {
        boolean due = System.nanoTime() - lastTry > CONNECT_INTERVAL.toNanos();
        lastTry = due ? System.nanoTime() : lastTry;
        deferred.forEach((broker, steps) -> {
            steps.removeIf(next -> !next.wanted().getAsBoolean());
            if (due && !steps.isEmpty() && !broker.isConnected()) {
                connectInBackground(broker);
            }
            Deferred next;
            while (broker.isConnected() && (next = steps.peek()) != null) {
                try {
                    if (next.wanted().getAsBoolean()) {
                        next.step().run(true);
                    }
                } catch (IOException e) {
                    log.debug("Could not declare", e);
                    return;
                } catch (RuntimeException e) {
                    log.error("The broker is up, but a queue cannot be set up: " + e.getMessage(), e);
                }
                steps.remove();
            }
        });
    }

    private void connect(Broker broker) throws IOException {
        if (mayWait || broker.isConnected()) {
            return;
        }

        // After a quick failure, the step's own try tells why.
        if (!Threads.await(connectInBackground(broker), BRIEF_WAIT) && !broker.isConnected()) {
            throw new IOException("it has not answered yet, and no listener starts by itself");
        }
    }

    /** The result completes when the try has ended, however it did. */
    private static CompletableFuture<Void> connectInBackground(Broker broker) {
        CompletableFuture<Void> connecting = new CompletableFuture<>();
        Threads.detached("secondwind-connect", () -> {
            try {
                broker.factory().createConnection().close();
            } catch (RuntimeException e) {
                log.debug("Could not connect", e);
            } finally {
                connecting.complete(null);
            }
        });
        return connecting;
    }
}
