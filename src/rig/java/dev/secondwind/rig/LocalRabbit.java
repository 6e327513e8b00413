package dev.secondwind.rig;

import java.net.URI;
import java.nio.file.Path;

/** A single node from an installed RabbitMQ. */
final class LocalRabbit implements Rabbit {

    private final ErlangHome home;
    private final LocalNode node;
    private boolean closed;

    private LocalRabbit(Path sbin) {
        home = new ErlangHome(sbin);
        node = new LocalNode(home, "rabbit");
    }

    static Rabbit start(Path sbin) {
        LocalRabbit rabbit = new LocalRabbit(sbin);
        Runtime.getRuntime().addShutdownHook(new Thread(rabbit::close, "stop-rabbit"));
        try {
            Unchecked.run(rabbit.node::configure);
            Unchecked.run(rabbit.node::start);
            return rabbit;
        } catch (RuntimeException e) {
            rabbit.close();
            throw e;
        }
    }

    @Override
    public int amqpPort() {
        return node.amqpPort();
    }

    @Override
    public URI managementUri() {
        return node.managementUri();
    }

    @Override
    public String ctl(String... arguments) {
        return node.run("rabbitmqctl", arguments);
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            node.kill();
            home.close();
        }
    }
}
