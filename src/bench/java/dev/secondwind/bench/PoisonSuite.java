package dev.secondwind.bench;

import dev.secondwind.bench.PairedComparison.Pair;
import dev.secondwind.rig.Rabbit;
import java.util.List;

final class PoisonSuite implements Suite {

    private static final List<Pair> PAIRS = List.of(
            new Pair("boot", Peers::starter, ListenerPeers::bootRetry, 4),
            new Pair("binder", StreamWorker::starter, queues -> StreamWorker.binder(queues, 3, "simple"), 3));

    @Override
    public String name() {
        return "poison";
    }

    @Override
    public String description() {
        return "one message in 100 always fails, against Boot's and the binder's blocking retry";
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        try (PairedComparison pairs = new PairedComparison(rabbit, vhost, options, PAIRS, List.of(Load.POISON))) {
            Results results = pairs.run();
            PAIRS.stream()
                    .map(pair -> PairedComparison.key(pair, Load.POISON))
                    .forEach(key -> results.printTable(key, key));
        }
    }
}
