package dev.secondwind.bench;

import dev.secondwind.rig.Flags;
import dev.secondwind.rig.Rabbit;
import java.util.List;

/** The entry point of bin/bench. A missed target is printed; only wrong counts or bad options fail the command. */
public final class Bench {

    /** The first is the default. */
    static final List<Suite> SUITES = List.of(
            new FailuresSuite(),
            new MatrixSuite(),
            new ListenersSuite(),
            new PoisonSuite(),
            new OrderedSuite(),
            new KeyedSuite(),
            new KeyedMemorySuite(),
            new CycleSuite(),
            new StartUpSuite(),
            new StormSuite(),
            new SenderSuite(),
            new JournalSuite(),
            new LookupSuite(),
            new DeadLettersSuite(),
            new MillionSuite());

    private Bench() {}

    public static void main(String[] arguments) throws Exception {
        Options options = Flags.orExit("bin/bench", Options.usage(), arguments, given -> Options.parse(List.of(given)));
        try (Rabbit rabbit = Rabbit.start()) {
            System.out.printf(
                    "RabbitMQ %s, Java %s, %d cores (%s)%n",
                    rabbit.version(),
                    System.getProperty("java.version"),
                    Runtime.getRuntime().availableProcessors(),
                    System.getProperty("os.arch"));
            for (Suite suite : options.suites()) {
                System.out.printf("%n== %s: %s%n", suite.name(), suite.description());
                rabbit.management().createVhost(suite.name());
                suite.run(rabbit, suite.name(), options);
                rabbit.management().deleteVhost(suite.name());
            }
        }
    }
}
