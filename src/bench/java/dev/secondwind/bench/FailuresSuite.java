package dev.secondwind.bench;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory.ConfirmType;

final class FailuresSuite implements Suite {

    private record Peer(String name, List<Load> loads, Function<PeerQueues, Worker> worker) {}

    private static final List<Load> LOADS = List.of(Load.ALL, Load.TENTH, Load.NONE);
    private static final List<Load> FAILING = List.of(Load.ALL, Load.TENTH);
    private static final String[] CONFIRMED = {"confirms-simple", "confirms-correlated"};
    private static final String UNCONFIRMED = "unconfirmed";
    private static final String PLAIN = "plain";

    private static final List<Peer> PEERS = List.of(
            new Peer(Results.STARTER, LOADS, Peers::starter),
            new Peer(PLAIN, List.of(Load.NONE), Peers::plain),
            recoverer(CONFIRMED[0], ConfirmType.SIMPLE),
            recoverer(CONFIRMED[1], ConfirmType.CORRELATED),
            new Peer("confirms-8-consumers", FAILING, queues -> Peers.recoverer(queues, ConfirmType.SIMPLE, 8)),
            recoverer(UNCONFIRMED, ConfirmType.NONE),
            new Peer("reject", FAILING, Peers::reject),
            new Peer("bare", LOADS, Peers::bare));

    private static Peer recoverer(String name, ConfirmType confirms) {
        return new Peer(
                name,
                FAILING,
                queues -> Peers.recoverer(queues, confirms, queues.options().consumers()));
    }

    @Override
    public String name() {
        return "failures";
    }

    @Override
    public String description() {
        return "a listener drains a backlog in which all, a tenth or none of the messages fail";
    }

    @Override
    public List<String> peers() {
        return PEERS.stream().map(Peer::name).toList();
    }

    @Override
    public List<String> loads() {
        return LOADS.stream().map(Load::name).toList();
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        System.out.println(options.settings());
        System.out.println("The peers' log line for each failure is off. The starter's logging is on.");
        CpuUse cpu = new CpuUse(options.rounds());
        print(measure(rabbit, vhost, options, cpu::watching), options.prefetch().isEmpty());
        cpu.print();
    }

    /** @param watch wraps the worker of each trial, and is given the title of that trial */
    static Results measure(Rabbit rabbit, String vhost, Options options, BiFunction<Worker, String, Worker> watch)
            throws Exception {
        Race race = new Race(options);
        List<Worker> workers = new ArrayList<>();
        try (Client client = new Client(rabbit.amqpPort(), vhost);
                Link slow = Link.to(
                        rabbit.amqpPort(),
                        Duration.ofMillis(options.latencyMillis()).dividedBy(2))) {
            int port = options.latencyMillis() == 0 ? rabbit.amqpPort() : slow.port();
            for (Peer peer : PEERS) {
                List<Load> loads = peer.loads().stream()
                        .filter(load -> options.includes(load.name(), peer.name()))
                        .toList();
                if (!loads.isEmpty()) {
                    PeerQueues queues =
                            new PeerQueues(port, vhost, client, options, peer.name(), new DeliveryCounter());
                    Worker worker = peer.worker().apply(queues);
                    workers.add(worker);
                    loads.forEach(load -> race.enter(
                            load.name(),
                            peer.name(),
                            messages -> queues.drain(
                                    watch.apply(worker, load.name() + ", " + peer.name()), load, messages)));
                }
            }
            if (workers.isEmpty()) {
                throw new IllegalArgumentException("None of the chosen --peers runs any of the chosen --loads.");
            }
            return race.run();
        } finally {
            workers.forEach(Worker::close);
        }
    }

    /** @param defaults whether the starter sizes its own window, for which the targets are higher */
    private static void print(Results results, boolean defaults) {
        results.printTable(Load.ALL.name(), Load.ALL.title());
        results.printTarget(Load.ALL.name(), defaults ? 14 : 10, CONFIRMED);
        results.printTarget(Load.ALL.name(), 1, UNCONFIRMED);
        results.printTable(Load.TENTH.name(), Load.TENTH.title());
        results.printTarget(Load.TENTH.name(), defaults ? 6 : 4, CONFIRMED);
        results.printTable(Load.NONE.name(), Load.NONE.title());
        results.printTarget(Load.NONE.name(), defaults ? 1.8 : 1.2, PLAIN);
    }
}
