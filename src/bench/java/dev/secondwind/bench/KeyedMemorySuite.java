package dev.secondwind.bench;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Management;
import dev.secondwind.rig.Rabbit;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

final class KeyedMemorySuite implements Suite {

    private static final int MESSAGES = 1_000_000;
    private static final int HEAP_MEGABYTES = 256;
    private static final int PARALLEL_KEYS = 64;
    private static final int OTHER_KEYS = 1_000;
    private static final int MESSAGES_PER_KEY = 3;
    private static final String ONE_KEY = "one-key";
    private static final String OUTAGE = "outage";

    /** The management API's counters can be five seconds old. */
    private static final int STATISTICS_LAG_MILLIS = 6_000;

    @Override
    public String name() {
        return "keyed-memory";
    }

    @Override
    public String description() {
        return "%,d messages behind one key, and a tenth as many blocked keys, in a %d MB heap"
                .formatted(MESSAGES, HEAP_MEGABYTES);
    }

    @Override
    public List<String> peers() {
        return List.of(Results.STARTER);
    }

    @Override
    public List<String> loads() {
        return List.of(ONE_KEY, OUTAGE);
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        System.out.println(options.settings());
        SmallJvm.run(this, HEAP_MEGABYTES, rabbit, vhost, options);
    }

    public static void main(String[] arguments) throws Exception {
        SmallJvm.Arguments given = SmallJvm.Arguments.parse(arguments);
        Options options = given.options();
        int messages = options.messages().orElse(MESSAGES);
        // A small run only checks the counts, and so need not watch for long.
        Duration watched = Duration.ofMillis(Math.max(500, Math.min(30_000, messages)));
        try (Client client = new Client(given.port(), given.vhost())) {
            if (options.includes(ONE_KEY, Results.STARTER)) {
                oneKey(
                        new PeerQueues(given.port(), given.vhost(), client, options, ONE_KEY, new DeliveryCounter()),
                        messages,
                        watched);
            }
            if (options.includes(OUTAGE, Results.STARTER)) {
                outage(
                        new PeerQueues(given.port(), given.vhost(), client, options, OUTAGE, new DeliveryCounter()),
                        messages / 10,
                        watched);
            }
        }
        System.out.printf("%nEvery message was handled once and in its key's order, within %d MB%n", HEAP_MEGABYTES);
    }

    /** Key 0 is blocked, and after every ten of its messages comes one of another key. */
    private static void oneKey(PeerQueues place, int blocked, Duration watched) throws InterruptedException {
        int others = blocked / 10;
        KeyedRound round = new KeyedRound(
                blocked + others,
                1 + OTHER_KEYS,
                index -> index % 11 == 10 ? 1 + index / 11 % OTHER_KEYS : 0,
                (key, position) -> key == 0 && position == 0,
                0);
        System.out.printf("%n%,d messages of one blocked key, among %,d of other keys%n", blocked, others);
        try (KeyedPeer peer = KeyedPeer.orderedBy(place, PARALLEL_KEYS, Duration.ofHours(1))) {
            block(peer, place, round, blocked, watched);
            peer.release(round, 0);
            printDrain("its release", blocked, peer.finish(round));
        }
    }

    /** The first message of each key fails. The outage is over when the retries are due. */
    private static void outage(PeerQueues place, int keys, Duration watched) throws InterruptedException {
        int messages = keys * MESSAGES_PER_KEY;
        KeyedRound round = new KeyedRound(messages, keys, index -> index % keys, (key, position) -> position == 0, 0);
        Duration delay = watched.multipliedBy(3).plusSeconds(3);
        System.out.printf(
                "%n%,d blocked keys with %d messages each, and a delay of %d s%n",
                keys, MESSAGES_PER_KEY, delay.toSeconds());
        try (KeyedPeer peer = KeyedPeer.orderedBy(place, PARALLEL_KEYS, delay)) {
            block(peer, place, round, messages, watched);
            printDrain(
                    "the first retry's due time", messages, peer.finish(round).minus(delay));
        }
    }

    private static void block(KeyedPeer peer, PeerQueues place, KeyedRound round, int messages, Duration watched)
            throws InterruptedException {
        double before = SmallJvm.liveMegabytes();
        peer.start(round);
        long began = System.nanoTime();
        peer.awaitBlocked(round, messages);
        System.out.printf("  Stored in %.1f s%n", (System.nanoTime() - began) / 1e9);
        System.out.printf(
                "  Live heap: %.0f MB before, %.0f MB while blocked (keys: %,d)%n",
                before, SmallJvm.liveMegabytes(), peer.blockedKeys().count());

        Thread.sleep(Math.min(STATISTICS_LAG_MILLIS, watched.toMillis()));
        int calls = round.calls();
        long published = sideQueueCount(place, "publish");
        long delivered = sideQueueCount(place, "deliver_get");
        Thread.sleep(watched.toMillis());
        System.out.printf(
                "  The side queues took in %,d batches to store them. In %.1f s of waiting, they took in %,d more and"
                        + " delivered %,d, with %,d listener calls%n",
                published,
                watched.toMillis() / 1e3,
                sideQueueCount(place, "publish") - published,
                sideQueueCount(place, "deliver_get") - delivered,
                round.calls() - calls);
    }

    /** As the broker counts, not the starter. */
    private static long sideQueueCount(PeerQueues place, String counter) {
        Management management = new Management(URI.create(System.getProperty(SmallJvm.MANAGEMENT_URI)));
        return Stream.of(".retry.keys", ".retry.backlog")
                .map(suffix -> management.queue(place.vhost(), place.queue() + suffix))
                .mapToLong(queue -> queue.path("message_stats").path(counter).asLong(0))
                .sum();
    }

    private static void printDrain(String from, int messages, Duration time) {
        System.out.printf(
                "  Drained %.1f s after %s: %,.0f msg/s. Live heap after: %.0f MB%n",
                time.toMillis() / 1e3, from, messages * 1e9 / time.toNanos(), SmallJvm.liveMegabytes());
    }
}
