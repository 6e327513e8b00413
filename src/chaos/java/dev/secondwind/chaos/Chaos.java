package dev.secondwind.chaos;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Channel;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Cluster;
import dev.secondwind.rig.Flags;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;
import org.jspecify.annotations.Nullable;

/** The entry point of bin/chaos. */
public final class Chaos {

    private record Call(String application, long at) {}

    private static final long TARGET_MILLIS = 10_000;
    private static final Duration STALLED = Duration.ofMinutes(2);
    private static final int REMINDER_SECONDS = 10;
    private static final int STANDSTILL_SECONDS = 12;

    private final Options options;
    private final Deployment deployment;
    private final Checker checker;
    private final ResourceUsage readings = new ResourceUsage();
    private final List<Long> recoveries = new ArrayList<>();
    private long slowestTakeover;
    private @Nullable Fault previousFault;

    private Chaos(Options options, Deployment deployment) {
        this.options = options;
        this.deployment = deployment;
        this.checker = new Checker(options.seed(), !options.stock());
    }

    public static void main(String[] arguments) throws IOException {
        Options options = Flags.orExit("bin/chaos", Options.USAGE, arguments, Options::parse);
        Files.createDirectories(options.folder());
        boolean passed;
        System.out.println("Starting a cluster");
        try (Deployment deployment = new Deployment(options)) {
            passed = new Chaos(options, deployment).run();
        }
        System.exit(passed ? 0 : 1);
    }

    private boolean run() throws IOException {
        System.out.printf(
                "RabbitMQ %s on %d nodes, dead-letter timeout %d s, seed %d, %s%s%s. Records and logs: %s%n",
                deployment.version(),
                Deployment.NODES,
                options.deadLetterTimeout(),
                options.seed(),
                options.stock()
                        ? "stock Spring"
                        : options.starter().map(Path::toString).orElse("Second Wind"),
                options.production() ? ", production profile" : "",
                options.orderedBy() ? ", keyed" : options.keyed() ? ", keyed without ordered-by" : "",
                options.folder());
        deployment.open(checker);
        boolean resumed = inject();
        deployment.applications().forEach(application -> application.tell(ApplicationMain.Command.FINISH));
        deployment.applications().forEach(application -> application.await(Event.Type.SENT_ALL));
        collect();
        boolean passed = report() && resumed;
        System.out.println(passed ? "PASSED" : "FAILED");
        return passed;
    }

    /** Injects the faults in shuffled rounds, so that every kind comes up. Says whether consumption resumed each time. */
    private boolean inject() {
        Random shuffler = new Random(options.seed());
        List<Fault> upcoming = new ArrayList<>();
        // A machine too slow to start in time still gets one fault, so that no run passes without any.
        while (recoveries.isEmpty()
                || ((recoveries.size() < options.faults() || checker.confirmed() < options.messages())
                        && ManagementFactory.getRuntimeMXBean().getUptime() < options.seconds() * 1_000L)) {
            if (upcoming.isEmpty()) {
                upcoming.addAll(options.kinds());
                Collections.shuffle(upcoming, shuffler);
            }
            if (options.production() && recoveries.size() % options.faultsPerPolicy() == 0) {
                System.out.printf(
                        "%tT     policy: %s%n",
                        System.currentTimeMillis(), deployment.policies().next());
            }
            Fault fault = upcoming.remove(0);
            Random random = new Random(shuffler.nextLong());
            Deployment.sleepBetween(random, options.soak() ? 20_000 : 500, options.soak() ? 30_000 : 2_000);
            if (options.soak()) {
                readings.take(deployment);
            }
            // Just before a fault, so that the fault often hits the replay.
            ApplicationProcess replayer = deployment.applications().get(random.nextInt(2));
            if (recoveries.size() % 2 == 1) {
                if (!options.stock()) {
                    replayer.tell(ApplicationMain.Command.REPLAY);
                }
                Deployment.sleepBetween(random, 200, 2_000);
            }
            long began = System.currentTimeMillis();
            System.out.printf("%tT %3d %s ", began, recoveries.size() + 1, fault.label());
            String details = fault.inject(deployment, random);
            long ended = System.currentTimeMillis();
            System.out.printf("%s for %.1f s; ", details, (ended - began) / 1e3);
            if (fault == Fault.PARTITION) {
                restartNodesThatStayBehind(ended);
            }
            if (!awaitCalls(fault, began, ended)) {
                return false;
            }
        }
        return true;
    }

    /**
     * A replica that was cut off can fail to catch up, and the consumers on its node then get nothing. An operator would
     * restart that node, so the run does, and the wait counts toward the recovery.
     */
    private void restartNodesThatStayBehind(long rejoined) {
        Cluster cluster = deployment.cluster();
        List<Integer> behind = Waiting.await("the replicas to catch up")
                .until(cluster::nodesCatchingUp, nodes -> nodes.isEmpty() || isOverdue(rejoined));
        for (int node : behind) {
            System.out.printf("a replica on node %d does not catch up, so the node is restarted; ", node);
            cluster.stop(node);
            cluster.restart(node);
        }
    }

    private static boolean isOverdue(long since) {
        return System.currentTimeMillis() - since > STANDSTILL_SECONDS * 1_000L;
    }

    /** Each application must consume again, except in a keyed run, where one does and the other stands by. */
    private boolean awaitCalls(Fault fault, long began, long ended) {
        // Calls for messages that were already delivered can hide a partition's standstill until the next fault.
        AtomicBoolean mayElect = new AtomicBoolean(fault == Fault.PARTITION || previousFault == Fault.PARTITION);
        previousFault = fault;
        List<List<ApplicationProcess>> groups = options.keyed()
                ? List.of(deployment.applications())
                : deployment.applications().stream().map(List::of).toList();
        long slowest = -1;
        long pause = 0;
        String last = "";
        for (List<ApplicationProcess> group : groups) {
            String name = group.stream().map(ApplicationProcess::name).collect(Collectors.joining(" or "));
            Call call;
            try {
                call = Waiting.await("the " + name + " application to consume again")
                        .atMost(STALLED)
                        .until(() -> firstCall(group, ended, mayElect), Objects::nonNull);
            } catch (ConditionTimeoutException e) {
                System.out.printf("the %s application did not resume within %d s%n", name, STALLED.toSeconds());
                return false;
            }
            if (call.at() - ended > slowest) {
                slowest = call.at() - ended;
                last = call.application();
            }
            pause = Math.max(pause, ApplicationProcess.longestPauseFrom(began, group));
        }
        recoveries.add(slowest);
        // The broker notices at once that a process has ended, and nothing else is broken meanwhile.
        if (fault.endsAProcess()) {
            slowestTakeover = Math.max(slowestTakeover, pause);
        }
        System.out.printf(
                "%s %.1f s later%s; longest pause %.1f s%n",
                options.keyed() ? last + " consumes" : "both consume",
                slowest / 1e3,
                options.keyed() ? "" : " (" + last + " last)",
                pause / 1e3);
        return true;
    }

    /**
     * After a partition, a quorum queue can stop delivering to the consumers on the node that was cut off, until it has
     * a new leader. An operator would elect one, so the run does, and the wait counts toward the recovery.
     */
    private @Nullable Call firstCall(List<ApplicationProcess> group, long from, AtomicBoolean mayElect) {
        Call call = null;
        for (ApplicationProcess application : group) {
            Long at = application.firstCallFrom(from);
            if (at != null && (call == null || at < call.at())) {
                call = new Call(application.name(), at);
            }
        }
        if (call == null && isOverdue(from) && mayElect.getAndSet(false)) {
            System.out.print("the broker delivers nothing, so new leaders are elected; ");
            deployment.electNewLeaders();
        }
        return call;
    }

    /** Empties the DLQs and the other group's queue, until nothing is missing or nothing moves any more. */
    private void collect() {
        java.util.Queue<Runnable> found = new ConcurrentLinkedQueue<>();
        try (Client client = deployment.client()) {
            for (String queue : deployment.queues()) {
                consume(client, Workload.dlq(queue), (number, headers) -> found.add(() -> checker.parked(number)));
            }
            consume(client, Workload.WITNESS, (number, headers) -> found.add(() -> checker.witnessed(number, headers)));
            boolean elected = false;
            for (int seconds = 0, quietSeconds = 0;
                    quietSeconds < 2
                            || (quietSeconds < options.patience()
                                    && !checker.outstanding().isEmpty());
                    seconds++) {
                if (seconds > 0 && seconds % REMINDER_SECONDS == 0) {
                    remind(quietSeconds);
                }
                if (quietSeconds == STANDSTILL_SECONDS && (options.production() || options.keyed()) && !elected) {
                    System.out.printf(
                            "%tT Electing new leaders, in case the broker holds messages for a consumer that is gone%n",
                            System.currentTimeMillis());
                    deployment.electNewLeaders();
                    elected = true;
                }
                long before = checker.events();
                LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
                for (Runnable finding; (finding = found.poll()) != null; ) {
                    finding.run();
                }
                deployment.applications().forEach(ApplicationProcess::read);
                quietSeconds = checker.events() == before ? quietSeconds + 1 : 0;
            }
        }
    }

    private void remind(int quietSeconds) {
        String outstanding = checker.outstanding();
        System.out.printf(
                "%tT Waiting for messages: %s. Nothing has moved for %d of at most %d s%n%s%n",
                System.currentTimeMillis(),
                outstanding.isEmpty() ? "the last duplicates and replays" : outstanding,
                quietSeconds,
                options.patience(),
                deployment.leftovers());
    }

    private static void consume(Client client, String queue, BiConsumer<Long, Set<String>> sink) {
        // A policy may just have expired it. What it held then counts as lost.
        Waiting.await(queue + " to exist").until(() -> client.exists(queue));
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

    private boolean report() throws IOException {
        System.out.printf("%n%-34s %,10d%n", "faults", recoveries.size());
        Map<String, Long> figures = checker.figures();
        Map<String, List<Long>> violations = checker.violations();
        if (options.keyed()) {
            KeyOrderChecker order = new KeyOrderChecker(checker::wasParked);
            try (Stream<String> lines = Files.lines(options.sharedRecords())) {
                lines.map(Event::parse).forEach(order::accept);
            }
            figures.putAll(order.figures());
            violations.put("out of their key's order", order.violations());
        }
        figures.forEach((name, figure) -> System.out.printf("%-34s %,10d%n", name, figure));
        printTime("slowest recovery, ms", recoveries.stream().reduce(0L, Math::max));
        if (options.orderedBy() && slowestTakeover > 0) {
            printTime("slowest takeover, ms", slowestTakeover);
        }
        violations.forEach((name, numbers) -> System.out.printf(
                "%-34s %,10d  %s%n",
                name,
                numbers.size(),
                numbers.isEmpty() ? "" : "such as " + numbers.subList(0, Math.min(3, numbers.size()))));
        if (!checker.outstanding().isEmpty()) {
            System.out.println(deployment.leftovers());
        }
        boolean enough = checker.confirmed() >= Math.max(1, options.messages());
        if (!enough) {
            System.out.println("Too few messages were confirmed. Raise --seconds or --rate.");
        }
        return readings.report(System.out::println)
                && enough
                && violations.values().stream().allMatch(List::isEmpty);
    }

    private static void printTime(String name, long millis) {
        System.out.printf("%-34s %,10d  %s%n", name, millis, millis > TARGET_MILLIS ? "misses the target of 10 s" : "");
    }
}
