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
import org.springframework.util.Assert;

final class DeadLettersSuite implements Suite {

    private static final int MESSAGES = 100_000;
    private static final int MOST_PREFETCH = 65_535;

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
        return List.of(Results.STARTER, "in-snapshot", "bare", "shovel");
    }

    @Override
    public List<String> loads() {
        return List.of("read", "questions", "replay");
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options given) throws Exception {
        Options options = given.messages().isPresent() ? given : given.with(List.of("--messages=" + MESSAGES));
        try (DeadLetterFixture fixture = new DeadLetterFixture(rabbit.amqpPort(), vhost, options.bodySize())) {
            System.out.println("quorum queues, " + fixture.description());
            int messages = options.messages().orElseThrow();
            if (options.includes("read", Results.STARTER) || options.includes("questions", Results.STARTER)) {
                fixture.fill(messages);
            }
            if (options.includes("read", Results.STARTER)) {
                read(fixture, options);
            }
            if (options.includes("questions", Results.STARTER)) {
                fixture.search(Selection.ALL, messages);
                double[] slowest = new SearchTimings(fixture, messages, Math.max(3, options.rounds())).print();
                // A search takes as long as there is text, so its target is for the usual size.
                if (options.bodySize() <= 1_024) {
                    printTarget("search", slowest[0], 300);
                }
                printTarget("page or message", slowest[1], 50);
            }
            if (options.includes("replay", Results.STARTER)) {
                replay(fixture, rabbit.management(), vhost, options);
            }
        }
    }

    private static void read(DeadLetterFixture fixture, Options options) throws Exception {

        Map<String, Race.Trial> ours = new LinkedHashMap<>();
        ours.put("Group", messages -> fixture.search(Selection.ALL, messages));
        ours.put("Search, one match", messages -> fixture.search(Selection.containing("order=" + Orders.number(0)), 1));
        ours.put("Search, all match", messages -> fixture.search(Selection.containing("Failing.on"), messages));
        Race race = new Race(options);
        race.enter("", "bare", messages -> bareRead(fixture.client, messages));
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
    }

    private static void printTarget(String what, double millis, int asked) {
        System.out.printf(
                "Target %s: the slowest median of a %s is %.0f ms, where under %d is asked%n",
                millis < asked ? "met" : "MISSED", what, millis, asked);
    }

    private static void replay(DeadLetterFixture fixture, Management management, String vhost, Options options)
            throws Exception {
        Race race = new Race(options);
        race.enter("replay", Results.STARTER, messages -> {
            fixture.fill(messages);
            return fixture.replay(messages);
        });
        if (options.includes("replay", "in-snapshot")) {
            race.enter("replay", "in-snapshot", messages -> {
                fixture.fill(messages);
                fixture.search(Selection.ALL, messages);
                return fixture.replayLatestSnapshot(messages);
            });
        }
        race.enter("replay", "shovel", messages -> {
            fixture.fill(messages);
            long start = System.nanoTime();
            management.moveMessages(vhost, DeadLetterFixture.DLQ, DeadLetterFixture.QUEUE);
            Waiting.await("the shovel")
                    .forever()
                    .until(() -> fixture.client.depth(DeadLetterFixture.QUEUE) == messages);
            Duration time = fixture.moved(start, messages);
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
                channel.basicConsume(DeadLetterFixture.DLQ, false, (tag, delivery) -> missing.countDown(), tag -> {});
            }
            Assert.state(missing.await(10, TimeUnit.MINUTES), "The bare read did not finish");
            return Duration.ofNanos(System.nanoTime() - start);
        });
        client.awaitDepth(DeadLetterFixture.DLQ, messages);
        return time;
    }
}
