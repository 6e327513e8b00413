package dev.secondwind.chaos;

import dev.secondwind.policy.Durations;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Cluster;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Management;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import tools.jackson.databind.JsonNode;

/** The cluster, a breakable link to each node, and the two applications behind those links. */
final class Deployment implements AutoCloseable {

    static final int NODES = 3;

    private final Options options;
    private final Cluster cluster;
    private final List<Link> links;
    private final Management management;
    private final Policies policies;
    private final List<ApplicationProcess> applications = new ArrayList<>();

    Deployment(Options options) {
        this.options = options;
        this.cluster = Cluster.start(NODES, Duration.ofSeconds(options.deadLetterTimeout()))
                .orElseThrow(
                        () -> new IllegalStateException(
                                "A cluster needs an installed RabbitMQ. Set RABBITMQ_SBIN to the folder of its rabbitmq-server"));
        this.links = IntStream.range(0, NODES)
                .mapToObj(node -> Link.to(cluster.amqpPort(node)))
                .toList();
        this.management = cluster.management(0);
        this.policies = new Policies(management, options.seed());
    }

    void open(Checker checker) throws IOException {
        management.createVhost(Workload.VHOST);
        management.createUser(Workload.USER, Workload.USER);
        permitWrites(".*");
        try (Client client = client()) {
            client.declareExchange(Workload.TOPIC, "topic");
            client.declare(Workload.WITNESS);
            client.bind(Workload.WITNESS, Workload.TOPIC, Workload.FAILING_KEYS);
            if (options.production() || options.keyed()) {
                policies.exempt(Workload.WITNESS);
            }
            if (options.production()) {
                declareAsSomeoneElse(client, checker);
            }
        }
        String addresses =
                links.stream().map(link -> Rabbit.HOST + ":" + link.port()).collect(Collectors.joining(","));
        for (String container : List.of("simple", "direct")) {
            applications.add(new ApplicationProcess(container, addresses, options, checker::accept));
        }
        applications.forEach(ApplicationProcess::launch);
        applications.forEach(application -> application.await(Event.Type.STARTED));
        // Faults begin once a majority holds each queue, as it would long before in production.
        Waiting.await("every queue's replicas")
                .until(() -> management.list("queues", Workload.VHOST).stream()
                        .filter(queue -> queue.path("name").asString().startsWith(Workload.TOPIC + "."))
                        .allMatch(queue -> queue.path("online").size() == NODES));
    }

    /** Quorum queues with no dead-letter exchange and the broker's own delivery limit, and the slow one's backlog. */
    private void declareAsSomeoneElse(Client client, Checker checker) {
        for (String queue : queues()) {
            client.declare(queue);
            client.bind(queue, Workload.TOPIC, queue + ".*");
        }
        long now = System.currentTimeMillis();
        LongStream.range(-Workload.SLOW_BACKLOG, 0)
                .boxed()
                .collect(Collectors.groupingBy(number -> Workload.routingKey(options.seed(), number)))
                .forEach((key, numbers) -> {
                    client.publish(
                            Workload.TOPIC,
                            key,
                            numbers.size(),
                            index -> Client.persistent().build(),
                            index -> Workload.body(numbers.get(index), now));
                    numbers.forEach(number -> checker.accept(new Event(Event.Type.CONFIRMED, now, number, 0)));
                });
    }

    /** Lets a fault last. */
    static void sleepBetween(Random random, int leastMillis, int mostMillis) {
        Unchecked.run(() -> Thread.sleep(random.nextInt(leastMillis, mostMillis)));
    }

    Cluster cluster() {
        return cluster;
    }

    List<Link> links() {
        return links;
    }

    List<ApplicationProcess> applications() {
        return applications;
    }

    /** In a keyed run, three times in four it is the active one. */
    ApplicationProcess victim(Random random) {
        if (options.orderedBy() && random.nextBoolean()) {
            return Collections.max(applications, Comparator.comparingLong(ApplicationProcess::latestCall));
        }
        return applications.get(random.nextInt(applications.size()));
    }

    /** Those that a failed message depends on for its next attempt. */
    List<String> retryQueues() {
        return options.orderedBy()
                ? Workload.KEY_QUEUES
                : List.of(Workload.QUEUE + ".retry." + Durations.name(Workload.DELAYS.get(0)));
    }

    Policies policies() {
        return policies;
    }

    /** Those that the applications consume. */
    List<String> queues() {
        return options.production() ? List.of(Workload.QUEUE, Workload.SLOW_QUEUE) : List.of(Workload.QUEUE);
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
        return awaitLeader(management, queue, node -> true);
    }

    /** Waits until the other nodes have elected one of themselves. */
    int successorOf(int leader, String queue) {
        return awaitLeader(cluster.management((leader + 1) % NODES), queue, node -> node != leader);
    }

    private static int awaitLeader(Management management, String queue, IntPredicate wanted) {
        List<String> names =
                IntStream.range(0, NODES).mapToObj(Cluster::nodeName).toList();
        return Waiting.await("a leader of " + queue)
                .atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(250))
                .ignoreExceptions()
                .until(
                        () -> names.indexOf(management
                                .queue(Workload.VHOST, queue)
                                .path("leader")
                                .asString()),
                        node -> node >= 0 && wanted.test(node));
    }

    /** A new leader looks again at which consumers are alive, and takes back the messages of those that are not. */
    void electNewLeaders() {
        List<String> names = new ArrayList<>(options.orderedBy() ? Workload.KEY_QUEUES : List.of());
        queues().forEach(queue -> names.addAll(List.of(queue, Workload.dlq(queue))));
        for (String name : names) {
            cluster.ctl(
                    leaderOf(name),
                    "eval",
                    "{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<\"%s\">>, queue, <<\"%s\">>)), exit(whereis(element(1, amqqueue:get_pid(Q))), kill)."
                            .formatted(Workload.VHOST, name));
        }
    }

    int channels() {
        return management.channels(Workload.VHOST).size();
    }

    /** The queues in which the broker says that something is left, for a run that has not come to rest. */
    String leftovers() {
        String left = management.list("queues", Workload.VHOST).stream()
                .filter(queue -> queue.path("name").asString().startsWith(Workload.TOPIC + "."))
                .filter(queue -> queue.path("messages").asLong(0)
                                + queue.path("messages_dlx").asLong(0)
                        > 0)
                .map(Deployment::describe)
                .collect(Collectors.joining("\n"));
        return left.isEmpty() ? "  The queues are empty." : left;
    }

    private static String describe(JsonNode queue) {
        return "  %s: %d ready, %d unacked, %d waiting for the broker to dead-letter them, %d consumers"
                .formatted(
                        queue.path("name").asString(),
                        queue.path("messages_ready").asLong(0),
                        queue.path("messages_unacknowledged").asLong(0),
                        queue.path("messages_dlx").asLong(0),
                        queue.path("consumers").asLong(0));
    }

    @Override
    public void close() throws IOException {
        for (ApplicationProcess application : applications) {
            application.close();
        }
        links.forEach(Link::close);
        try (cluster) {
            cluster.copyLogsTo(options.folder());
        }
    }
}
