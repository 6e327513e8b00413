package dev.secondwind.rig;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.springframework.util.Assert;
import org.springframework.util.FileSystemUtils;

/** A private, throwaway cluster on loopback, from an installed RabbitMQ. Closing it leaves nothing behind. */
public final class Cluster implements AutoCloseable {

    /** RabbitMQ's own is 180 s, and retries can stand still for twice that after a leader is lost. */
    public static final Duration DEAD_LETTER_TIMEOUT = Duration.ofSeconds(5);

    private final ErlangHome home;
    private final Duration deadLetterTimeout;
    private final List<LocalNode> nodes = new CopyOnWriteArrayList<>();
    private boolean closed;

    private Cluster(Path sbin, Duration deadLetterTimeout) {
        this.home = new ErlangHome(sbin);
        this.deadLetterTimeout = deadLetterTimeout;
    }

    /** Empty where the only broker at hand is a Docker image. The working directory must be the checkout. */
    public static Optional<Cluster> start(int size) {
        return start(size, DEAD_LETTER_TIMEOUT);
    }

    /** @param deadLetterTimeout after which a node repeats a dead-lettering that the target queue did not take */
    public static Optional<Cluster> start(int size, Duration deadLetterTimeout) {
        String found = Commands.output(new ProcessBuilder("bin/find-broker"));
        if (found.equals("docker")) {
            return Optional.empty();
        }
        Cluster cluster = new Cluster(Path.of(found), deadLetterTimeout);
        Runtime.getRuntime().addShutdownHook(new Thread(cluster::close, "stop-cluster"));
        try {
            IntStream.range(0, size).forEach(index -> Unchecked.run(() -> cluster.add(index, size)));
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

    /**
     * Cuts the node off from the other nodes, until {@link #rejoin}. Its clients still reach it. It drops its
     * connections to them and expects a cookie that they do not have, so neither side can connect again.
     */
    public void isolate(int index) {
        evalApart(
                index, "[erlang:set_cookie(N, apart) || N <- Peers], [erlang:disconnect_node(N) || N <- Peers]", "ok");
    }

    /** Returns once the node serves clients again. Throws if it had not stayed apart. */
    public void rejoin(int index) {
        // The node is back once it knows of a change that the others made without it.
        String sign = "rejoined-" + UUID.randomUUID();
        try (Client peer = new Client(amqpPort((index + 1) % size()), "/")) {
            peer.declareExchange(sign, "direct");
        }
        evalApart(index, "ok", "[erlang:set_cookie(N, erlang:get_cookie()) || N <- Peers]");
        Waiting.await(nodeName(index) + " to rejoin")
                .atMost(Duration.ofMinutes(3))
                .pollInterval(Duration.ofMillis(250))
                .ignoreExceptions()
                .until(() -> {
                    try (Client client = new Client(amqpPort(index), "/")) {
                        client.call(channel -> channel.exchangeDeclarePassive(sign));
                    }
                    return true;
                });
    }

    /** The nodes with a replica that waits for its leader to send what it lacks. All nodes must be up. */
    public List<Integer> nodesCatchingUp() {
        String names = ctl(
                0,
                "eval",
                "[N || N <- [node() | nodes()], lists:keymember(await_condition, 2, rpc:call(N, ets, tab2list, [ra_state]))].");
        return IntStream.range(0, size())
                .filter(index -> names.contains(nodeName(index)))
                .boxed()
                .toList();
    }

    /** Between two Erlang expressions, checks that the node can reach no other. */
    private void evalApart(int index, String before, String after) {
        String peers = IntStream.range(0, size())
                .filter(peer -> peer != index)
                .mapToObj(peer -> "'" + nodeName(peer) + "'")
                .collect(Collectors.joining(","));
        String reached = ctl(
                index,
                "eval",
                "Peers = [%s], %s, Reached = [N || N <- Peers, net_adm:ping(N) =:= pong], %s, Reached."
                        .formatted(peers, before, after));
        Assert.state(reached.endsWith("[]"), () -> nodeName(index) + " is not cut off. It reaches " + reached);
    }

    /** Starts a node that has ended, and returns once it serves clients. That can take a majority of the others. */
    public void restart(int index) {
        Unchecked.run(nodes.get(index)::start);
    }

    /** Saves the nodes' logs, which closing deletes. */
    public void copyLogsTo(Path folder) throws IOException {
        for (int index = 0; index < size(); index++) {
            FileSystemUtils.copyRecursively(
                    home.folder().resolve(shortName(index)).resolve("log"), folder);
        }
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
    private void add(int index, int size) throws IOException {
        LocalNode node = new LocalNode(home, shortName(index));
        nodes.add(node);
        node.configure();
        Path folder = home.folder().resolve(shortName(index));
        Files.writeString(
                folder.resolve("advanced.config"),
                "[{rabbit, [{dead_letter_worker_publisher_confirm_timeout, %d}]}].%n"
                        .formatted(deadLetterTimeout.toMillis()));
        List<String> lines = new ArrayList<>();
        // Or a cluster on Mnesia stays split after a partition. Of two nodes, each would pause without the other.
        if (size > 2) {
            lines.add("cluster_partition_handling = pause_minority");
        }
        if (index > 0) {
            lines.add("cluster_formation.peer_discovery_backend = classic_config");
            IntStream.rangeClosed(0, index)
                    .forEach(peer -> lines.add(
                            "cluster_formation.classic_config.nodes.%d = %s".formatted(peer + 1, nodeName(peer))));
        }
        Files.write(folder.resolve("conf.d/cluster.conf"), lines);
        node.start();
    }

    private static String shortName(int index) {
        return "rabbit" + index;
    }
}
