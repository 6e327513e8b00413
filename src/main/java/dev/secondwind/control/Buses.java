package dev.secondwind.control;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.publish.Threads;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.context.SmartLifecycle;

/** The bus of each broker. None touches its broker before it is used. */
public final class Buses implements SmartLifecycle {

    private final Map<Broker, Bus> buses = new ConcurrentHashMap<>();
    private volatile boolean running;

    public Bus of(Broker broker) {
        return buses.computeIfAbsent(broker, Bus::new);
    }

    @Override
    public void start() {
        running = true;
    }

    @Override
    public void stop() {
        running = false;
        // The connection closes next, so a dead link need not hold up the shutdown.
        buses.values().forEach(bus -> Threads.detached("secondwind-close", bus::close));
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
