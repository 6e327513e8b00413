package dev.secondwind.rig;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A private, throwaway cluster on loopback, from an installed RabbitMQ. Closing it leaves nothing behind. */
public final class Cluster implements AutoCloseable {

    private final ErlangHome home;
    private final List<LocalNode> nodes = new CopyOnWriteArrayList<>();
    private boolean closed;

    private Cluster(Path sbin) {
        home = new ErlangHome(sbin);
    }

    /** Empty where the only broker at hand is a Docker image. The working directory must be the checkout. */
    public static Optional<Cluster> start(int size) {
        String found = Commands.output(new ProcessBuilder("bin/find-broker"));
        if (found.equals("docker")) {
            return Optional.empty();
        }
        Cluster cluster = new Cluster(Path.of(found));
        Runtime.getRuntime().addShutdownHook(new Thread(cluster::close, "stop-cluster"));
        try {
            IntStream.range(0, size).forEach(index -> Unchecked.run(() -> cluster.add(index)));
            return Optional.of(cluster);
        } catch (RuntimeException e) {
            cluster.close();
            throw e;
        }
    }

    /** As the broker reports it, for instance as a queue's leader. */
    public static String nodeName(int index) {
        return shortName(index) + "@localhost";
    }

    public int size() {
        return nodes.size();
    }

    public int amqpPort(int index) {
        return nodes.get(index).amqpPort();
    }

    /** For spring.rabbitmq.addresses, in the order of the nodes. */
    public String addresses() {
        return nodes.stream().map(node -> Rabbit.HOST + ":" + node.amqpPort()).collect(Collectors.joining(","));
    }

    public Management management(int index) {
        return new Management(nodes.get(index).managementUri());
    }

    /** Runs rabbitmqctl against the node and returns what it printed. Throws if it fails. */
    public String ctl(int index, String... arguments) {
        return nodes.get(index).run("rabbitmqctl", arguments);
    }

    /** Ends the node as kill -9 does. Its data stays. */
    public void kill(int index) {
        nodes.get(index).kill();
    }

    /** Shuts the node down in order. */
    public void stop(int index) {
        nodes.get(index).stop();
    }

    /** The node keeps its connections open and answers nothing, until {@link #thaw}. */
    public void freeze(int index) {
        nodes.get(index).signal("STOP");
    }

    public void thaw(int index) {
        nodes.get(index).signal("CONT");
    }

    /** Starts a node that has ended, and returns once it serves clients. That can take a majority of the others. */
    public void restart(int index) {
        Unchecked.run(nodes.get(index)::start);
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            nodes.forEach(LocalNode::kill);
            home.close();
        }
    }

    /** Each node is told only of those that are up, as it would wait for any other. */
    private void add(int index) throws IOException {
        LocalNode node = new LocalNode(home, shortName(index));
        nodes.add(node);
        node.configure();
        if (index > 0) {
            List<String> lines = new ArrayList<>(List.of("cluster_formation.peer_discovery_backend = classic_config"));
            IntStream.rangeClosed(0, index)
                    .forEach(peer -> lines.add(
                            "cluster_formation.classic_config.nodes.%d = %s".formatted(peer + 1, nodeName(peer))));
            Files.write(home.folder().resolve(shortName(index)).resolve("conf.d/cluster.conf"), lines);
        }
        node.start();
    }

    private static String shortName(int index) {
        return "rabbit" + index;
    }
}
