package dev.secondwind.broker;

import dev.secondwind.topology.AppDeclarations;
import dev.secondwind.topology.Topology;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.SmartLifecycle;

/** The brokers in use. They stop after the listener containers and before the connection factories. */
public final class Brokers implements SmartLifecycle, DisposableBean {

    /** Just above the connection factories. */
    public static final int PHASE = Integer.MIN_VALUE + 1_000;

    private final AppDeclarations app;
    private final boolean declare;
    private final Map<ConnectionFactory, Broker> brokers = new ConcurrentHashMap<>();
    private volatile boolean running;

    public Brokers(AppDeclarations app, boolean declare) {
        this.app = app;
        this.declare = declare;
    }

    public Broker of(ConnectionFactory factory) {
        Broker broker = brokers.computeIfAbsent(factory, key -> new Broker(key, new Topology(key, app, declare)));
        broker.start();
        broker.listen();
        return broker;
    }

    public Collection<Broker> all() {
        return List.copyOf(brokers.values());
    }

    @Override
    public void start() {
        running = true;
        brokers.values().forEach(Broker::start);
    }

    @Override
    public void stop() {
        running = false;
        brokers.values().forEach(Broker::stop);
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return PHASE;
    }

    @Override
    public void destroy() {
        brokers.values().forEach(Broker::destroy);
    }
}
