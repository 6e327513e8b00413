package dev.secondwind.bench;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

final class MillionSuite implements Suite {

    private static final int MESSAGES = 1_000_000;
    private static final int HEAP_MEGABYTES = 256;

    @Override
    public String name() {
        return "million";
    }

    @Override
    public String description() {
        return "grouping, searching and replaying %,d dead letters in a %d MB heap, against a tenth of that"
                .formatted(MESSAGES, HEAP_MEGABYTES);
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        SmallJvm.run(this, HEAP_MEGABYTES, rabbit, vhost, options);
    }

    public static void main(String[] arguments) {
        SmallJvm.Arguments given = SmallJvm.Arguments.parse(arguments);
        Options options = given.options();
        int most = options.messages().orElse(MESSAGES);
        try (DeadLetterFixture fixture = new DeadLetterFixture(given.port(), given.vhost(), options.bodySize())) {
            System.out.println("quorum queues, " + fixture.description());
            // The first round warms the JVM up.
            for (int messages : List.of(Math.max(3, most / 50), Math.max(3, most / 10), most)) {
                fixture.fill(messages);
                watch(fixture, "Group", messages, () -> fixture.search(Selection.ALL, messages));
                if (messages == most) {
                    new SearchTimings(fixture, messages, 1).print();
                    System.out.printf("%nLive heap with the snapshot: %.0f MB%n", SmallJvm.liveMegabytes());
                }
                watch(fixture, "Replay", messages, () -> fixture.replayLatestSnapshot(messages));
            }
        }
    }

    /** Polls as the console does, and counts the different values of progress that it would have shown. */
    private static void watch(DeadLetterFixture fixture, String what, int messages, Supplier<Duration> work) {
        CompletableFuture<Duration> time = CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
        Set<Long> shown = new HashSet<>();
        while (!Threads.await(time, Duration.ofSeconds(1))) {
            shown.add(fixture.operations.queues().get(0).readSoFar());
        }
        shown.remove(null);
        System.out.printf(
                "%-6s %,9d in %5.1f s: %,7.0f msg/s, %d steps of progress shown%n",
                what,
                messages,
                time.join().toMillis() / 1e3,
                messages * 1e9 / time.join().toNanos(),
                shown.size());
    }
}
