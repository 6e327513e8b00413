package dev.secondwind.alert;

import dev.secondwind.broker.Broker;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * An error queue, and the classic queue that gets what the broker takes out of that one in turn. RabbitMQ 4.3 lets a
 * dead letter keep its count of deliveries there, so one lost connection would end it. The classic queue has no such
 * limit. It is declared only once a policy shows itself; until then the broker keeps what it cannot pass on.
 */
final class AlertQueues {

    private static final Log log = LogFactory.getLog(AlertQueues.class);

    private final Broker broker;
    private final Route route;
    private final ErrorQueue errors;
    private final ErrorQueue saved;
    private final Runnable onChange;
    private final AtomicBoolean policySeen = new AtomicBoolean();
    private boolean lookedForSaved;
    private boolean declared;
    private volatile boolean savedExists;

    /** @param onChange runs when {@link #connect} may have work again; it must not block */
    AlertQueues(Broker broker, Route route, Evictions evictions, Runnable onChange) {
        this.onChange = onChange;
        this.broker = broker;
        this.route = route;
        this.errors = new ErrorQueue(broker, route, route.alerts().queue(), evictions, onChange);
        this.saved = new ErrorQueue(broker, route, route.saved().queue(), evictions, onChange);
    }

    /** Says whether {@link #connect} now has work to do. */
    boolean sawEviction() {
        return !savedExists && policySeen.compareAndSet(false, true);
    }

    /** Says whether all is as it should be. Called from one thread. */
    boolean connect(HandlerInvoker handlers) {
        // Each time, as a restart brings a new publisher.
        broker.publisher().onTrouble(onChange);
        boolean settled = errors.connect(handlers) && (savedExists || lookForSaved());
        return (!savedExists || saved.connect(handlers)) && settled;
    }

    boolean closeIfFinished() {
        boolean errorsClosed = errors.closeIfFinished();
        return saved.closeIfFinished() && errorsClosed;
    }

    void awaitCopies(Duration limit) {
        long start = System.nanoTime();
        errors.awaitCopies(limit);
        saved.awaitCopies(limit.minusNanos(System.nanoTime() - start));
    }

    void pause() {
        errors.pause();
        saved.pause();
    }

    void close() {
        errors.close();
        saved.close();
    }

    /** Says whether the broker has answered. */
    private boolean lookForSaved() {
        // What the broker keeps counts toward a length limit, so it can be why the error queue refuses more.
        boolean needed =
                policySeen.get() || broker.troubles().containsKey(route.alerts().queue());
        if (needed && !declared) {
            broker.topology().repair(route.saved().queue());
        } else if (lookedForSaved) {
            return true;
        }
        try {
            savedExists = broker.topology().exists(route.saved().queue());
            lookedForSaved = true;
            declared = needed;
            return true;
        } catch (IOException e) {
            log.debug("Could not look for " + route.saved().queue(), e);
            return false;
        }
    }
}
