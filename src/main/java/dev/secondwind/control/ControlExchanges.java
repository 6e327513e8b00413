package dev.secondwind.control;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.concurrent.Threads;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.context.SmartLifecycle;

/** The control exchange of each broker. None touches its broker before it is used. */
public final class ControlExchanges implements SmartLifecycle {

    private final Map<Broker, ControlExchange> exchanges = new ConcurrentHashMap<>();
    private volatile boolean running;

    public ControlExchange of(Broker broker) {
        return exchanges.computeIfAbsent(broker, ControlExchange::new);
    }

    @Override
    public void start() {
        running = true;
    }

    @Override
    public void stop() {
        running = false;
        // The connection closes next, so a dead link need not hold up the shutdown.
        exchanges.values().forEach(exchange -> Threads.detached("secondwind-close", exchange::close));
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 1;
    }
}
