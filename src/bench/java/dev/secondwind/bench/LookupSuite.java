package dev.secondwind.bench;

import dev.secondwind.MessageJournal;
import dev.secondwind.MessageJournal.Page;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.journal.write.Filler;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Rabbit;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.util.Assert;

final class LookupSuite implements Suite {

    /** @param over the time in which the events happened, which decides how many share a batch */
    private record Shape(String name, int events, Duration over) {}

    private static final List<Shape> SHAPES = List.of(
            new Shape("busy-1m", 1_000_000, Duration.ofMinutes(10)),
            new Shape("busy-10m", 10_000_000, Duration.ofMinutes(100)),
            new Shape("quiet-1m", 1_000_000, Duration.ofDays(3)),
            new Shape("quiet-10m", 10_000_000, Duration.ofDays(3)));
    private static final Duration WINDOW = Duration.ofMinutes(5);
    private static final int QUESTIONS_A_ROUND = 3;

    @Override
    public String name() {
        return "lookups";
    }

    @Override
    public String description() {
        return "questions to a journal of 1 or 10 million events, written in minutes (busy) or over 72 hours (quiet)";
    }

    @Override
    public List<String> peers() {
        return List.of(Results.STARTER);
    }

    @Override
    public List<String> loads() {
        return SHAPES.stream().map(Shape::name).toList();
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) {
        for (Shape shape : SHAPES) {
            if (options.includes(shape.name(), Results.STARTER)) {
                rabbit.management().createVhost(shape.name());
                try (var context = new App(rabbit.amqpPort(), shape.name())
                        .properties("secondwind.journal.enabled=true", "secondwind.journal.max-size=4GB")
                        .start()) {
                    int messages = options.messages().orElse(shape.events() / 2);
                    Filler filler = new Filler(messages, shape.over());
                    filler.fill(context.getBean(ConnectionFactory.class));
                    measure(shape, filler, messages, context.getBean(MessageJournal.class), options);
                }
                rabbit.management().deleteVhost(shape.name());
            }
        }
    }

    private static void measure(Shape shape, Filler filler, int messages, MessageJournal journal, Options options) {
        Random random = new Random(1);
        Map<String, BooleanSupplier> questions = new LinkedHashMap<>();
        questions.put(
                "By id",
                () -> journal.find(filler.id(random.nextInt(messages)))
                                .timeline()
                                .size()
                        == 2);
        questions.put(
                "By an id that is not there",
                () -> journal.find("x" + random.nextInt()).message() == null);
        questions.put(
                "By business key",
                () -> journal.search(Search.byBusinessKey(Filler.businessKey(random.nextInt(messages))))
                                .messages()
                                .size()
                        == 1);
        questions.put("Five minutes, first page", () -> {
            int first = random.nextInt(messages / 2);
            Instant from = Instant.ofEpochMilli(filler.sentAt(first));
            Page page = journal.search(Search.byTopic(Filler.TOPIC, from, from.plus(WINDOW)));
            Assert.state(page.warnings().isEmpty(), page.warnings().toString());
            return page.messages().get(0).at().equals(from);
        });
        questions.put("Groups", () -> !journal.groups().isEmpty());

        String row = "| %-34s | %9s | %10s |%n";
        System.out.printf(
                "%n" + row + row,
                "%s: %,d events".formatted(shape.name(), 2 * messages),
                "Median ms",
                "Slowest ms",
                "---",
                "---:",
                "---:");
        Map<String, Double> slowest = new HashMap<>();
        questions.forEach((title, question) -> {
            IntStream.range(0, options.warmUps()).forEach(round -> millis(title, question));
            double[] times = IntStream.range(0, options.rounds() * QUESTIONS_A_ROUND)
                    .mapToDouble(round -> millis(title, question))
                    .sorted()
                    .toArray();
            slowest.put(title, times[times.length - 1]);
            System.out.printf(
                    row, title, "%.0f".formatted(times[times.length / 2]), "%.0f".formatted(slowest.get(title)));
        });
        System.out.printf(
                "Live heap: %d MB at rest, at most %d MB during look-ups%n",
                liveMegabytes(), peakMegabytes(questions.get("By id")));
        if (messages == 500_000) {
            Map.of("By id", 1_000, "Five minutes, first page", 200)
                    .forEach((title, limit) -> System.out.printf(
                            "Target %s: %s, at most %d ms%n",
                            slowest.get(title) <= limit ? "met" : "MISSED", title, limit));
        }
    }

    private static double millis(String title, BooleanSupplier question) {
        long start = System.nanoTime();
        Assert.state(question.getAsBoolean(), title + " gave a wrong answer");
        return (System.nanoTime() - start) / 1e6;
    }

    /** Collects again and again while the question is being answered. */
    private static long peakMegabytes(BooleanSupplier question) {
        CompletableFuture<Double> asking =
                CompletableFuture.supplyAsync(() -> millis("A look-up", question), work -> new Thread(work).start());
        long peak = 0;
        boolean answered;
        do {
            answered = Threads.await(asking, Duration.ofMillis(10));
            peak = Math.max(peak, liveMegabytes());
        } while (!answered);
        asking.join();
        return peak;
    }

    private static long liveMegabytes() {
        System.gc();
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                        .map(pool -> pool.getCollectionUsage())
                        .filter(Objects::nonNull)
                        .mapToLong(usage -> usage.getUsed())
                        .sum()
                >> 20;
    }
}
