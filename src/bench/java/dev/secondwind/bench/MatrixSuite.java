package dev.secondwind.bench;

import dev.secondwind.rig.Rabbit;
import java.util.ArrayList;
import java.util.List;

final class MatrixSuite implements Suite {

    private static final String CONFIRMED = "confirms-simple";
    private static final String PLAIN = "plain";

    /** Each differs from the given options in the way that it names. */
    private static final List<String> CASES = List.of(
            "--body-size=100",
            "--body-size=65536",
            "--body-size=1048576",
            "--consumers=8",
            "--prefetch=1",
            "--prefetch=2000",
            "--queue-type=classic",
            "--container=direct",
            "--container=direct --consumers=8 --queue-type=classic",
            "--latency=2",
            "--latency=2 --prefetch=1",
            "--failures=park");

    @Override
    public String name() {
        return "matrix";
    }

    @Override
    public String description() {
        return "the failures suite against the safe stock peers, over a sample of other settings";
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        // The first case is not to pay for the compiler.
        measure(rabbit, options, "--rounds=3");
        System.out.printf(
                "%n| Setting | %s | %s | %s |%n| --- | ---: | ---: | ---: |%n",
                Load.ALL.title(), Load.TENTH.title(), Load.NONE.title());
        for (String changes : CASES) {
            Results results = measure(rabbit, options, changes);
            System.out.printf(
                    "| `%s` | %s | %s | %s |%n",
                    changes,
                    cell(results, Load.ALL, CONFIRMED),
                    cell(results, Load.TENTH, CONFIRMED),
                    cell(results, Load.NONE, PLAIN));
        }
    }

    private static Results measure(Rabbit rabbit, Options options, String changes) throws Exception {
        String vhost = "case";
        List<String> all = new ArrayList<>(List.of(changes.split(" ", -1)));
        all.addAll(List.of("failures", "--peers=" + String.join(",", Results.STARTER, PLAIN, CONFIRMED)));
        rabbit.management().createVhost(vhost);
        Results results = FailuresSuite.measure(rabbit, vhost, options.with(all), (worker, title) -> worker);
        rabbit.management().deleteVhost(vhost);
        return results;
    }

    private static String cell(Results results, Load load, String peer) {
        return "%,.0f (%.2fx)".formatted(results.rate(load.name(), Results.STARTER), results.ratio(load.name(), peer));
    }
}
