package dev.secondwind.bench;

import dev.secondwind.bench.Pairs.Pair;
import dev.secondwind.rig.Rabbit;
import java.util.List;

final class ListenersSuite implements Suite {

    private static final List<Load> LOADS = List.of(Load.ALL, Load.NONE);
    private static final List<Pair> PAIRS = List.of(
            new Pair("stream", StreamWorker::starter, lane -> StreamWorker.binder(lane, 1, "simple"), 1),
            new Pair("async", lane -> ListenerPeers.async(lane, true), lane -> ListenerPeers.async(lane, false), 1),
            new Pair("batch", lane -> ListenerPeers.batch(lane, true), lane -> ListenerPeers.batch(lane, false), 1));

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
        try (Pairs pairs = new Pairs(rabbit, vhost, options, PAIRS, LOADS)) {
            Results results = pairs.run();
            for (Pair pair : PAIRS) {
                for (Load load : LOADS) {
                    String key = Pairs.key(pair, load);
                    results.printTable(key, key);
                    results.printTarget(key, load.equals(Load.ALL) ? 8 : 1, Pairs.STOCK);
                }
            }
        }
    }
}
