package dev.secondwind.bench;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where the processors' time goes while a peer consumes. The broker shares them, so this is what limits the rate. */
final class CpuUse {

    private static final String BROKER = "Broker";
    private static final String REST = "Rest of the JVM";
    private static final String IDLE = "Idle";
    private static final String CLIENT = "Java client";

    /** By how a thread's name begins. */
    private static final Map<String, String> THREADS = Map.of(
            "org.springframework", "Listener", "secondwind-", "Starter's threads", "AMQP", CLIENT, "pool-", CLIENT);

    private static final List<String> COLUMNS = List.of(BROKER, "Listener", "Starter's threads", CLIENT, REST, IDLE);

    private final int rounds;
    private final Map<String, List<Map<String, Double>>> microsPerMessage = new TreeMap<>();

    /** @param rounds how many of the last rounds count */
    CpuUse(int rounds) {
        this.rounds = rounds;
    }

    Worker watching(Worker worker, String title) {
        return new Worker() {
            private Map<String, Long> before = Map.of();
            private int count;

            @Override
            public void start(int messages) throws Exception {
                count = messages;
                before = nanosSoFar();
                worker.start(messages);
            }

            @Override
            public void stop() throws Exception {
                Map<String, Double> used = new HashMap<>();
                nanosSoFar()
                        .forEach(
                                (user, nanos) -> used.put(user, (nanos - before.getOrDefault(user, 0L)) / 1e3 / count));
                microsPerMessage
                        .computeIfAbsent(title, unused -> new ArrayList<>())
                        .add(used);
                worker.stop();
            }

            @Override
            public void close() {
                worker.close();
            }
        };
    }

    void print() {
        System.out.printf("%n| CPU microseconds a message | %s |%n", String.join(" | ", COLUMNS));
        System.out.println("| --- |" + " ---: |".repeat(COLUMNS.size()));
        microsPerMessage.forEach((title, all) -> {
            List<Map<String, Double>> measured = all.subList(all.size() - rounds, all.size());
            Stream<String> cells = COLUMNS.stream()
                    .map(column ->
                            Results.median(measured.stream().mapToDouble(used -> used.getOrDefault(column, 0.0))))
                    .map("%.1f"::formatted);
            System.out.printf("| %s | %s |%n", title, cells.collect(Collectors.joining(" | ")));
        });
    }

    /** Only differences mean anything. A broker in Docker is no child of this process, and counts as idle time. */
    private static Map<String, Long> nanosSoFar() {
        Map<String, Long> nanos = new HashMap<>();
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) {
            THREADS.forEach((prefix, user) -> {
                if (thread != null && thread.getThreadName().startsWith(prefix)) {
                    nanos.merge(user, Math.max(0, threads.getThreadCpuTime(thread.getThreadId())), Long::sum);
                }
            });
        }
        long jvm = cpuNanos(ProcessHandle.current());
        long broker = ProcessHandle.current()
                .descendants()
                .mapToLong(CpuUse::cpuNanos)
                .sum();
        nanos.put(REST, jvm - nanos.values().stream().mapToLong(Long::longValue).sum());
        nanos.put(BROKER, broker);
        nanos.put(IDLE, System.nanoTime() * Runtime.getRuntime().availableProcessors() - jvm - broker);
        return nanos;
    }

    private static long cpuNanos(ProcessHandle process) {
        return process.info().totalCpuDuration().orElse(Duration.ZERO).toNanos();
    }
}
