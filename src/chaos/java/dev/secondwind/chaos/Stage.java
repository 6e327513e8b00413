package dev.secondwind.chaos;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Cluster;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Management;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** The cluster, a breakable link to each node, and the two applications behind those links. */
final class Stage implements AutoCloseable {

    static final int NODES = 3;

    private final Cluster cluster = Cluster.start(NODES)
            .orElseThrow(() -> new IllegalStateException(
                    "A cluster needs an installed RabbitMQ. Set RABBITMQ_SBIN to the folder of its rabbitmq-server"));
    private final List<Link> links = IntStream.range(0, NODES)
            .mapToObj(node -> Link.to(cluster.amqpPort(node)))
            .toList();
    private final Management management = cluster.management(0);
    private final List<Application> applications = new ArrayList<>();

    void open(Options options, Checker checker) throws IOException {
        management.createVhost(Workload.VHOST);
        management.createUser(Workload.USER, Workload.USER);
        permitWrites(".*");
        try (Client client = client()) {
            client.declareExchange(Workload.TOPIC, "topic");
            client.declare(Workload.WITNESS);
            client.bind(Workload.WITNESS, Workload.TOPIC, Workload.FAILING_KEY);
        }
        String addresses =
                links.stream().map(link -> Rabbit.HOST + ":" + link.port()).collect(Collectors.joining(","));
        for (String container : List.of("simple", "direct")) {
            applications.add(new Application(container, addresses, options, checker::accept));
        }
        applications.forEach(Application::launch);
        applications.forEach(application -> application.await(Event.Type.STARTED));
        // Faults begin once a majority holds each queue, as it would long before in production.
        Waiting.await("every queue's replicas")
                .until(() -> management.list("queues", Workload.VHOST).stream()
                        .filter(queue -> queue.path("name").asString().startsWith(Workload.TOPIC + "."))
                        .allMatch(queue -> queue.path("online").size() == NODES));
    }

    /** Lets a fault last. */
    static void hold(Random dice, int leastMillis, int mostMillis) {
        Unchecked.run(() -> Thread.sleep(dice.nextInt(leastMillis, mostMillis)));
    }

    Cluster cluster() {
        return cluster;
    }

    List<Link> links() {
        return links;
    }

    List<Application> applications() {
        return applications;
    }

    String version() {
        return management.get("overview").path("rabbitmq_version").asString();
    }

    /** A connection that no link fault touches. */
    Client client() {
        return new Client(cluster.amqpPort(0), Workload.VHOST);
    }

    void permitWrites(String pattern) {
        management.permit(Workload.VHOST, Workload.USER, ".*", pattern, ".*");
    }

    int leaderOf(String queue) {
        List<String> names =
                IntStream.range(0, NODES).mapToObj(Cluster::nodeName).toList();
        return Waiting.await("a leader of " + queue)
                .ignoreExceptions()
                .until(
                        () -> names.indexOf(management
                                .queue(Workload.VHOST, queue)
                                .path("leader")
                                .asString()),
                        node -> node >= 0);
    }

    int channels() {
        return management.channels(Workload.VHOST).size();
    }

    /** What the broker says is left, for a run that did not come to rest. */
    String leftovers() {
        return management.list("queues", Workload.VHOST).stream()
                .map(Stage::describe)
                .collect(Collectors.joining("\n"));
    }

    private static String describe(JsonNode queue) {
        return "  %s: %d ready, %d unacked, %d being dead-lettered, %d consumers"
                .formatted(
                        queue.path("name").asString(),
                        queue.path("messages_ready").asLong(0),
                        queue.path("messages_unacknowledged").asLong(0),
                        queue.path("messages_dlx").asLong(0),
                        queue.path("consumers").asLong(0));
    }

    @Override
    public void close() throws IOException {
        for (Application application : applications) {
            application.close();
        }
        links.forEach(Link::close);
        cluster.close();
    }
}
