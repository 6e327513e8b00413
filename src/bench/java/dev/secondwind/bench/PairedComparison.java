package dev.secondwind.bench;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Races applications in pairs, one with the starter and one without, each pair under a title of its own. */
final class PairedComparison implements AutoCloseable {

    /** @param callsPerFailure above 1 for a peer that blocks while it retries, and so gets few messages */
    record Pair(
            String name,
            Function<PeerQueues, Worker> starter,
            Function<PeerQueues, Worker> stock,
            int callsPerFailure) {}

    static final String STOCK = "stock";
    private static final int FEW_MESSAGES = 100;

    private final Client client;
    private final List<Worker> workers = new ArrayList<>();
    private final Race race;

    PairedComparison(Rabbit rabbit, String vhost, Options options, List<Pair> pairs, List<Load> loads) {
        System.out.println(options.settings());
        client = new Client(rabbit.amqpPort(), vhost);
        race = new Race(options);
        for (Pair pair : pairs) {
            List<Load> chosen = loads.stream()
                    .filter(load -> options.includes(load.name(), pair.name()))
                    .toList();
            for (String side : chosen.isEmpty() ? List.<String>of() : List.of(Results.STARTER, STOCK)) {
                PeerQueues queues = new PeerQueues(
                        rabbit.amqpPort(), vhost, client, options, pair.name() + "-" + side, new DeliveryCounter());
                Worker worker = (side.equals(STOCK) ? pair.stock() : pair.starter()).apply(queues);
                workers.add(worker);
                int calls = side.equals(STOCK) ? pair.callsPerFailure() : 1;
                for (Load load : chosen) {
                    race.enter(
                            key(pair, load),
                            side,
                            calls > 1 ? FEW_MESSAGES : Race.FIRST_ROUND_MESSAGES,
                            messages -> queues.drain(worker, load, messages, calls));
                }
            }
        }
    }

    static String key(Pair pair, Load load) {
        return pair.name() + ": " + load.title();
    }

    Results run() throws Exception {
        return race.run();
    }

    @Override
    public void close() {
        workers.forEach(Worker::close);
        client.close();
    }
}
