package dev.secondwind.bench;

import static dev.secondwind.bench.Results.STARTER;

import dev.secondwind.bench.KeyedRound.Failures;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

final class KeyedSuite implements Suite {

    /** An empty listener, with ordered-by and without, at the same concurrency. */
    private record EmptyLoad(String name, int concurrency, boolean samePrefetch) {}

    private static final int KEYS = 1_000;
    private static final int PARALLEL_KEYS = 64;
    private static final int WORK_MILLIS = 5;
    private static final Duration DELAY = Duration.ofSeconds(1);
    private static final int SPRING_PREFETCH = 250;

    /** A round ends with a wait for its last retry, which must not be most of the round. */
    private static final int FAILING_MESSAGES = 50_000;

    /** Spread evenly over keys and time, so that no shard has much more to wait for than another. */
    private static final Failures ONE_IN_100 = (key, position) -> (key + position) % 100 == 0;

    private static final String HEALTHY = "healthy";
    private static final String FAILING = "failing";
    private static final String RELEASED = "released";
    private static final List<EmptyLoad> EMPTY = List.of(
            new EmptyLoad("empty-64", PARALLEL_KEYS, false),
            new EmptyLoad("empty-1", 1, false),
            new EmptyLoad("empty-64-prefetch", PARALLEL_KEYS, true),
            new EmptyLoad("empty-1-prefetch", 1, true));

    private static final String ONE_CONSUMER = "one-consumer";
    private static final String SHARDED = "sharded";
    private static final String UNORDERED = "unordered";

    @Override
    public String name() {
        return "keyed";
    }

    @Override
    public String description() {
        return "ordered-by against one stock consumer, sharded queues, and no order (1 warm-up, 3 rounds)";
    }

    @Override
    public List<String> peers() {
        return List.of(STARTER, ONE_CONSUMER, SHARDED, UNORDERED);
    }

    @Override
    public List<String> loads() {
        return Stream.concat(
                        Stream.of(HEALTHY, FAILING, RELEASED), EMPTY.stream().map(EmptyLoad::name))
                .toList();
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options given) throws Exception {
        Options options = given.withDefaults(List.of("--warm-ups=1", "--rounds=3"));
        System.out.println(options.settings());
        try (Entrants entrants = new Entrants(rabbit.amqpPort(), vhost, options)) {
            entrants.enterSlowListeners();
            EMPTY.forEach(entrants::enterEmptyListeners);
            entrants.enterReleasedKey();
            print(entrants.race.run(), options);
        }
    }

    private static void print(Results results, Options options) {
        results.printTable(HEALTHY, WORK_MILLIS + " ms, none fails");
        results.printTarget(HEALTHY, 45, ONE_CONSUMER);
        results.printTable(FAILING, WORK_MILLIS + " ms, 1 in 100 fails");
        results.printTarget(FAILING, 2, SHARDED);
        for (EmptyLoad load : EMPTY) {
            results.printTable(load.name(), load.name());
            results.printTarget(load.name(), 0.8, UNORDERED);
        }
        results.printTable(RELEASED, "One released key");
        if (options.includes(RELEASED, STARTER)) {
            double rate = results.rate(RELEASED, STARTER);
            System.out.printf(
                    "Target %s: %,.0f msg/s, where at least 5,000 is asked%n", rate >= 5_000 ? "met" : "MISSED", rate);
        }
    }

    /** The keys take turns. A small round has fewer of them, so that each still has an order to check. */
    private static KeyedRound round(int messages, Failures failures, int workMillis) {
        int keys = Math.min(KEYS, messages / 4);
        return new KeyedRound(messages, keys, index -> index % keys, failures, workMillis);
    }

    /** Starts each application once, and only if the command line includes it. */
    private static final class Entrants implements AutoCloseable {

        private final int port;
        private final String vhost;
        private final Options options;
        private final Client client;
        private final Race race;
        private final Map<String, KeyedPeer> byQueue = new HashMap<>();

        Entrants(int port, String vhost, Options options) {
            this.port = port;
            this.vhost = vhost;
            this.options = options;
            this.client = new Client(port, vhost);
            this.race = new Race(options);
        }

        void enterSlowListeners() {
            if (options.includes(HEALTHY, ONE_CONSUMER)) {
                KeyedPeer peer = peer(ONE_CONSUMER, options, KeyedPeer::oneStockConsumer);
                race.enter(
                        HEALTHY,
                        ONE_CONSUMER,
                        100,
                        messages -> peer.drain(round(messages, Failures.NONE, WORK_MILLIS)));
            }
            enterParallel(STARTER, place -> KeyedPeer.orderedBy(place, PARALLEL_KEYS, DELAY));
            enterParallel(SHARDED, place -> KeyedPeer.sharded(place, PARALLEL_KEYS, DELAY));
        }

        private void enterParallel(String name, Function<PeerQueues, KeyedPeer> application) {
            if (options.includes(HEALTHY, name)) {
                KeyedPeer peer = peer(name, options, application);
                race.enter(HEALTHY, name, 10_000, messages -> peer.drain(round(messages, Failures.NONE, WORK_MILLIS)));
            }
            if (options.includes(FAILING, name)) {
                KeyedPeer peer = peer(name, options, application);
                race.enter(
                        FAILING,
                        name,
                        10_000,
                        FAILING_MESSAGES,
                        messages -> peer.drain(round(messages, ONE_IN_100, WORK_MILLIS)));
            }
        }

        void enterEmptyListeners(EmptyLoad load) {
            Options own =
                    load.samePrefetch() ? options.withDefaults(List.of("--prefetch=" + SPRING_PREFETCH)) : options;
            for (String name : List.of(STARTER, UNORDERED)) {
                if (options.includes(load.name(), name)) {
                    KeyedPeer peer = peer(
                            load.name() + "-" + name,
                            own,
                            place -> name.equals(STARTER)
                                    ? KeyedPeer.orderedBy(place, load.concurrency(), DELAY)
                                    : KeyedPeer.unordered(place, load.concurrency()));
                    race.enter(load.name(), name, 30_000, messages -> peer.drain(round(messages, Failures.NONE, 0)));
                }
            }
        }

        void enterReleasedKey() {
            if (options.includes(RELEASED, STARTER)) {
                KeyedPeer peer = peer(
                        RELEASED, options, place -> KeyedPeer.orderedBy(place, PARALLEL_KEYS, Duration.ofHours(1)));
                race.enter(RELEASED, STARTER, 10_000, 20_000, messages -> {
                    KeyedRound round = new KeyedRound(messages, 1, index -> 0, (key, position) -> position == 0, 0);
                    peer.start(round);
                    peer.awaitBlocked(round, messages);
                    peer.release(round, 0);
                    return peer.finish(round);
                });
            }
        }

        private KeyedPeer peer(String queue, Options own, Function<PeerQueues, KeyedPeer> application) {
            return byQueue.computeIfAbsent(
                    queue,
                    unused ->
                            application.apply(new PeerQueues(port, vhost, client, own, queue, new DeliveryCounter())));
        }

        @Override
        public void close() {
            byQueue.values().forEach(KeyedPeer::close);
            client.close();
        }
    }
}
