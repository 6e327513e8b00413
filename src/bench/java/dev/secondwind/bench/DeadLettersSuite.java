package dev.secondwind.bench;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Management;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.rig.Waiting;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.springframework.util.Assert;

final class DeadLettersSuite implements Suite {

    private static final int MESSAGES = 100_000;
    private static final int MOST_PREFETCH = 65_535;
    private static final int PAGES = 20;

    @Override
    public String name() {
        return "deadletters";
    }

    @Override
    public String description() {
        return "grouping, searching and replaying %,d dead letters".formatted(MESSAGES);
    }

    @Override
    public List<String> peers() {
        return List.of(Results.STARTER, "bare", "shovel");
    }

    @Override
    public List<String> loads() {
        return List.of("read", "replay");
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options given) throws Exception {
        Options options = given.messages().isPresent()
                ? given
                : Options.parse(Stream.concat(given.arguments().stream(), Stream.of("--messages=" + MESSAGES))
                        .toList());
        try (Graveyard yard = new Graveyard(rabbit.amqpPort(), vhost, options.bodySize())) {
            System.out.println("quorum queues, " + yard.description());
            if (options.includes("read", Results.STARTER)) {
                read(yard, options);
            }
            if (options.includes("replay", Results.STARTER)) {
                replay(yard, rabbit.management(), vhost, options);
            }
        }
    }

    private static void read(Graveyard yard, Options options) throws Exception {
        yard.fill(options.messages().orElseThrow());
        Map<String, Race.Trial> ours = new LinkedHashMap<>();
        ours.put("Group", messages -> yard.search(Selection.ALL, messages));
        ours.put("Search, one match", messages -> yard.search(Selection.containing("\"order\":7,"), 1));
        ours.put("Search, all match", messages -> yard.search(Selection.containing("Failing.on"), messages));
        Race race = new Race(options);
        race.enter("", "bare", messages -> bareRead(yard.client, messages));
        ours.forEach((load, trial) -> race.enter(load, Results.STARTER, trial));
        List<Results.Sample> samples = race.run().samples();
        for (String load : ours.keySet()) {
            // The one bare read is the peer of each.
            Results results = new Results(samples.stream()
                    .map(one -> one.load().isEmpty()
                            ? new Results.Sample(load, one.peer(), one.messages(), one.rate())
                            : one)
                    .toList());
            results.printTable(load, load);
            results.printTarget(load, 1 / 1.5, "bare");
        }

        String next =
                yard.operations.search(Graveyard.QUEUE, Selection.ALL, 50, null).next();
        double slowest = 0;
        for (int page = 0; page < PAGES && next != null; page++) {
            long start = System.nanoTime();
            next = yard.operations
                    .search(Graveyard.QUEUE, Selection.ALL, 50, next)
                    .next();
            slowest = Math.max(slowest, (System.nanoTime() - start) / 1e6);
        }
        System.out.printf(
                "%nTarget %s: the slowest of the next %d pages took %.1f ms, where under 100 is asked%n",
                slowest < 100 ? "met" : "MISSED", PAGES, slowest);
    }

    private static void replay(Graveyard yard, Management management, String vhost, Options options) throws Exception {
        Race race = new Race(options);
        race.enter("replay", Results.STARTER, messages -> {
            yard.fill(messages);
            return yard.replay(messages);
        });
        race.enter("replay", "shovel", messages -> {
            yard.fill(messages);
            long start = System.nanoTime();
            management.moveMessages(vhost, Graveyard.DLQ, Graveyard.QUEUE);
            Waiting.await("the shovel").forever().until(() -> yard.client.depth(Graveyard.QUEUE) == messages);
            Duration time = yard.moved(start, messages);
            Waiting.await("the shovel's end").until(() -> !management.isMoving(vhost));
            return time;
        });
        Results results = race.run();
        results.printTable("replay", "Replay all");
        results.printTarget("replay", 0.8, "shovel");
    }

    /** Only counts the deliveries, and its time leaves out giving them back. */
    private static Duration bareRead(Client client, int messages) {
        Duration time = client.call(channel -> {
            long start = System.nanoTime();
            CountDownLatch missing = new CountDownLatch(messages);
            channel.basicQos(MOST_PREFETCH);
            for (int held = 0; held < messages; held += MOST_PREFETCH) {
                channel.basicConsume(Graveyard.DLQ, false, (tag, delivery) -> missing.countDown(), tag -> {});
            }
            Assert.state(missing.await(10, TimeUnit.MINUTES), "The bare read did not finish");
            return Duration.ofNanos(System.nanoTime() - start);
        });
        client.awaitDepth(Graveyard.DLQ, messages);
        return time;
    }
}
