package dev.secondwind.bench;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.rig.Waiting;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

final class StartUpSuite implements Suite {

    private static final int CONSUMERS = 100;
    private static final int QUEUES_EACH = 6;

    @Override
    public String name() {
        return "start-up";
    }

    @Override
    public String description() {
        return "what the starter adds to the start of an application with " + CONSUMERS + " consumers";
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) {
        List<Double> first = new ArrayList<>();
        List<Double> later = new ArrayList<>();
        System.out.printf("%n| Round | Without | First start | Later start |%n| --- | ---: | ---: | ---: |%n");
        for (int round = 1 - options.warmUps(); round <= options.rounds(); round++) {
            String fresh = vhost + round;
            rabbit.management().createVhost(fresh);
            try (Client client = new Client(rabbit.amqpPort(), fresh)) {
                IntStream.range(0, CONSUMERS).forEach(i -> client.declare("q" + i));
            }
            double without = seconds(rabbit, fresh, false);
            double declaring = seconds(rabbit, fresh, true);
            double adopting = seconds(rabbit, fresh, true);
            Waiting.await("every queue to be listed")
                    .until(() -> rabbit.management().queueNames(fresh).stream()
                                    .filter(name -> name.startsWith("q"))
                                    .count()
                            == CONSUMERS * QUEUES_EACH);
            rabbit.management().deleteVhost(fresh);
            if (round > 0) {
                first.add(declaring - without);
                later.add(adopting - without);
                System.out.printf("| %d | %.2f s | %.2f s | %.2f s |%n", round, without, declaring, adopting);
            }
        }
        printTarget("a first start", first, 3);
        printTarget("a later start", later, 1);
    }

    private static double seconds(Rabbit rabbit, String vhost, boolean starter) {
        App app = new App(rabbit.amqpPort(), vhost).properties("secondwind.enabled=" + starter);
        IntStream.range(0, CONSUMERS).forEach(i -> app.listener("q" + i, message -> {}));
        long start = System.nanoTime();
        try (var context = app.start()) {
            return (System.nanoTime() - start) / 1e9;
        }
    }

    private static void printTarget(String what, List<Double> added, int limit) {
        double median = added.stream().sorted().toList().get(added.size() / 2);
        System.out.printf(
                "Target %s: %s takes %.2f s longer, where under %d s is asked%n",
                median < limit ? "met" : "MISSED", what, median, limit);
    }
}
