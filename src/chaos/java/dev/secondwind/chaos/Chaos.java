package dev.secondwind.chaos;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Channel;
import dev.secondwind.publish.Threads;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Flags;
import dev.secondwind.rig.Unchecked;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;

/** The entry point of bin/chaos. */
public final class Chaos {

    private static final long TARGET_MILLIS = 10_000;
    private static final Duration STALLED = Duration.ofMinutes(2);

    private final Options options;
    private final Stage stage;
    private final Checker checker;
    private final Readings readings = new Readings();
    private final List<Long> recoveries = new ArrayList<>();

    private Chaos(Options options, Stage stage) {
        this.options = options;
        this.stage = stage;
        this.checker = new Checker(options.seed(), !options.stock());
    }

    public static void main(String[] arguments) throws IOException {
        Options options = Flags.orExit("bin/chaos", Options.USAGE, arguments, Options::parse);
        Files.createDirectories(options.folder());
        boolean passed;
        try (Stage stage = new Stage()) {
            passed = new Chaos(options, stage).run();
        }
        System.exit(passed ? 0 : 1);
    }

    private boolean run() throws IOException {
        System.out.printf(
                "RabbitMQ %s on %d nodes, seed %d, %s. Records and logs: %s%n",
                stage.version(),
                Stage.NODES,
                options.seed(),
                options.stock() ? "stock Spring" : "Second Wind",
                options.folder());
        stage.open(options, checker);
        boolean resumed = strike();
        stage.applications().forEach(application -> application.tell(Subject.Command.STOP_SENDING));
        stage.applications().forEach(application -> application.await(Event.Type.SENT_ALL));
        collect();
        boolean passed = report() && resumed;
        System.out.println(passed ? "PASSED" : "FAILED");
        return passed;
    }

    /** Deals faults from a shuffled deck, so that every kind comes up. Says whether consumption resumed each time. */
    private boolean strike() {
        Random dealer = new Random(options.seed());
        List<Fault> deck = new ArrayList<>();
        // A machine too slow to start in time still gets one fault, so that no run passes without any.
        while (recoveries.isEmpty()
                || (recoveries.size() < options.faults()
                        && ManagementFactory.getRuntimeMXBean().getUptime() < options.seconds() * 1_000L)) {
            if (deck.isEmpty()) {
                deck.addAll(options.kinds());
                Collections.shuffle(deck, dealer);
            }
            Fault fault = deck.remove(0);
            Random dice = new Random(dealer.nextLong());
            Stage.hold(dice, options.soak() ? 20_000 : 500, options.soak() ? 30_000 : 2_000);
            if (options.soak()) {
                readings.take(stage);
            }
            // Just before a fault, so that the fault often hits the replay.
            Application replayer = stage.applications().get(dice.nextInt(2));
            if (recoveries.size() % 2 == 1) {
                if (!options.stock()) {
                    replayer.tell(Subject.Command.REPLAY);
                }
                Stage.hold(dice, 200, 2_000);
            }
            long began = System.currentTimeMillis();
            System.out.printf("%tT %3d %s ", began, recoveries.size() + 1, fault.label());
            String details = fault.strike(stage, dice);
            long ended = System.currentTimeMillis();
            System.out.printf("%s for %.1f s; ", details, (ended - began) / 1e3);
            if (!awaitCalls(began, ended)) {
                return false;
            }
        }
        return true;
    }

    private boolean awaitCalls(long began, long from) {
        Threads.waitWhile(
                () -> stage.applications().stream().anyMatch(application -> application.firstCallFrom(from) == null),
                STALLED);
        long slowest = -1;
        String last = "";
        for (Application application : stage.applications()) {
            Long call = application.firstCallFrom(from);
            if (call == null) {
                System.out.printf(
                        "the %s application did not resume within %d s%n", application.name(), STALLED.toSeconds());
                return false;
            }
            if (call - from > slowest) {
                slowest = call - from;
                last = application.name();
            }
        }
        recoveries.add(slowest);
        long pause = stage.applications().stream()
                .mapToLong(application -> application.longestPauseFrom(began))
                .max()
                .orElseThrow();
        System.out.printf(
                "both consume %.1f s later (%s last); longest pause %.1f s%n", slowest / 1e3, last, pause / 1e3);
        return true;
    }

    /** Empties the DLQ and the other group's queue, until nothing is missing or nothing moves any more. */
    private void collect() {
        java.util.Queue<Runnable> found = new ConcurrentLinkedQueue<>();
        try (Client client = stage.client()) {
            consume(client, Workload.DLQ, (number, headers) -> found.add(() -> checker.parked(number)));
            consume(client, Workload.WITNESS, (number, headers) -> found.add(() -> checker.witnessed(number, headers)));
            for (int quietSeconds = 0;
                    quietSeconds < 2 || (quietSeconds < options.patience() && checker.isWaiting()); ) {
                long before = checker.events();
                LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
                for (Runnable finding; (finding = found.poll()) != null; ) {
                    finding.run();
                }
                stage.applications().forEach(Application::read);
                quietSeconds = checker.events() == before ? quietSeconds + 1 : 0;
            }
        }
    }

    private static void consume(Client client, String queue, BiConsumer<Long, Set<String>> sink) {
        Unchecked.run(() -> {
            Channel channel = client.connection().createChannel();
            channel.basicConsume(
                    queue,
                    true,
                    (tag, message) -> sink.accept(
                            Workload.number(message.getBody()),
                            requireNonNullElse(message.getProperties().getHeaders(), Map.<String, Object>of())
                                    .keySet()),
                    tag -> {});
        });
    }

    private boolean report() {
        System.out.printf("%n%-34s %,10d%n", "faults", recoveries.size());
        checker.figures().forEach((name, figure) -> System.out.printf("%-34s %,10d%n", name, figure));
        long slowest = recoveries.stream().reduce(0L, Math::max);
        System.out.printf(
                "%-34s %,10d  %s%n",
                "slowest recovery, ms", slowest, slowest > TARGET_MILLIS ? "misses the target of 10 s" : "");
        Map<String, List<Long>> violations = checker.violations();
        violations.forEach((name, numbers) -> System.out.printf(
                "%-34s %,10d  %s%n",
                name,
                numbers.size(),
                numbers.isEmpty() ? "" : "such as " + numbers.subList(0, Math.min(3, numbers.size()))));
        if (checker.isWaiting()) {
            System.out.println(stage.leftovers());
        }
        return readings.report(System.out::println)
                && checker.confirmed() > 0
                && violations.values().stream().allMatch(List::isEmpty);
    }
}
