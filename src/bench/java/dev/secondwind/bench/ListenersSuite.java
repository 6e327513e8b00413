package dev.secondwind.bench;

import dev.secondwind.bench.PairedComparison.Pair;
import dev.secondwind.rig.Rabbit;
import java.util.List;

final class ListenersSuite implements Suite {

    private static final List<Load> LOADS = List.of(Load.ALL, Load.NONE);
    private static final List<Pair> PAIRS = List.of(
            new Pair("stream", StreamWorker::starter, queues -> StreamWorker.binder(queues, 1, "simple"), 1),
            new Pair(
                    "async",
                    queues -> ListenerPeers.async(queues, true),
                    queues -> ListenerPeers.async(queues, false),
                    1),
            new Pair(
                    "batch",
                    queues -> ListenerPeers.batch(queues, true),
                    queues -> ListenerPeers.batch(queues, false),
                    1));

    @Override
    public String name() {
        return "listeners";
    }

    @Override
    public String description() {
        return "Cloud Stream, async and batch listeners against their safe stock counterparts";
    }

    @Override
    public List<String> peers() {
        return PAIRS.stream().map(Pair::name).toList();
    }

    @Override
    public List<String> loads() {
        return LOADS.stream().map(Load::name).toList();
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        try (PairedComparison pairs = new PairedComparison(rabbit, vhost, options, PAIRS, LOADS)) {
            Results results = pairs.run();
            for (Pair pair : PAIRS) {
                for (Load load : LOADS) {
                    String key = PairedComparison.key(pair, load);
                    results.printTable(key, key);
                    results.printTarget(key, target(pair, load, options), PairedComparison.STOCK);
                }
            }
        }
    }

    /** At the binder's default prefetch of 1, the window is most of what a binding gains. */
    private static double target(Pair pair, Load load, Options options) {
        boolean sized = pair.name().equals("stream") && options.prefetch().isEmpty();
        return load.equals(Load.ALL) ? (sized ? 6 : 8) : (sized ? 4 : 1);
    }
}
