package dev.secondwind.bench;

import dev.secondwind.bench.PairedComparison.Pair;
import dev.secondwind.rig.Rabbit;
import java.util.List;

final class OrderedSuite implements Suite {

    private static final List<Pair> PAIRS = List.of(
            new Pair("ordered", Peers::ordered, Peers::plain, 1),
            new Pair(
                    "ordered-prefetch-250",
                    queues -> Peers.ordered(queues, "secondwind.defaults.ordered-prefetch=250"),
                    Peers::plain,
                    1));

    @Override
    public String name() {
        return "ordered";
    }

    @Override
    public String description() {
        return "what an ordered consumer pays for holding one message at a time, when none fails";
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        try (PairedComparison pairs = new PairedComparison(rabbit, vhost, options, PAIRS, List.of(Load.NONE))) {
            Results results = pairs.run();
            PAIRS.stream()
                    .map(pair -> PairedComparison.key(pair, Load.NONE))
                    .forEach(key -> results.printTable(key, key));
        }
    }
}
