package dev.secondwind.chaos;

import dev.secondwind.rig.Cluster;
import dev.secondwind.rig.Flags;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/** The command line. */
record Options(
        long seed,
        int faults,
        int messages,
        int seconds,
        int rate,
        int deadLetterTimeout,
        int patience,
        List<Fault> kinds,
        Optional<Path> starter,
        boolean production,
        boolean keyed,
        boolean orderedBy,
        boolean stock,
        boolean soak) {

    static final String USAGE = """
            Usage: bin/chaos [--OPTION=VALUE...]

              --production    adopted queues, broker policies, a slow listener, and more kinds of fault
              --keyed         messages with keys, ordered-by, every kind of fault, and a check of each key's order
              --without-ordered-by
                              with --keyed: the same run without that setting, which must fail the check
              --seed=1        decides the faults, their order and length, and which messages fail
              --faults=100    stop after this many faults,
              --messages=0    but go on until this many messages are confirmed, and fail with fewer
              --seconds=1200  start no fault later than this
              --rate=1000     messages a second that the producers try to send (soak: 200)
              --kinds=A,B     only these faults: %s
                              and with --production or --keyed: %s
              --dead-letter-timeout=5
                              seconds until the broker repeats a dead-lettering that failed. RabbitMQ's default is 180
              --patience=60   seconds without progress after which a missing message is lost
                              (twice the dead-letter timeout plus 50; stock: 10)
              --starter=PATH  run the applications on this build of the starter, a jar or a folder of classes
              --stock         consume with Spring's RepublishMessageRecoverer instead of the starter
              --soak          keep both processes alive, space the faults out, and watch heap, threads and channels

            Exits with 1 if a check fails. Records and logs are left in target/chaos/runs.
            """.formatted(labels(true), labels(false));

    static Options parse(String... arguments) {
        Flags given = new Flags(
                List.of(arguments), Set.of("--production", "--keyed", "--without-ordered-by", "--stock", "--soak"));
        boolean production = given.has("--production");
        boolean keyed = given.has("--keyed");
        boolean withoutOrderedBy = given.has("--without-ordered-by");
        boolean stock = given.has("--stock");
        boolean soak = given.has("--soak");
        Assert.isTrue(!(production && stock), "--production pauses and searches, which --stock cannot do.");
        Assert.isTrue(!(keyed && stock), "--keyed pauses and searches, which --stock cannot do.");
        Assert.isTrue(keyed || !withoutOrderedBy, "--without-ordered-by needs --keyed.");
        List<Fault> possible = Stream.of(Fault.values())
                .filter(fault -> (production || keyed || fault.isBasic()) && !(soak && fault.endsAProcess()))
                .toList();
        List<String> labels =
                given.subset("--kinds", possible.stream().map(Fault::label).toList());
        int deadLetterTimeout =
                given.number("--dead-letter-timeout", 1, 600).orElse((int) Cluster.DEAD_LETTER_TIMEOUT.toSeconds());
        Optional<Path> starter = given.text("--starter").map(Path::of);
        starter.ifPresent(path -> Assert.isTrue(
                Files.isRegularFile(path) || Files.isDirectory(path.resolve("dev/secondwind")),
                "--starter must be the starter's jar or its folder of classes, not '%s'."
                        .formatted(path.toAbsolutePath())));
        Options options = new Options(
                given.number("--seed", 0, 999_999_999).orElse(1),
                given.number("--faults", 1, 10_000).orElse(100),
                given.number("--messages", 0, 10_000_000).orElse(0),
                given.number("--seconds", 1, 7_200).orElse(1_200),
                given.number("--rate", 20, 20_000).orElse(soak ? 200 : 1_000),
                deadLetterTimeout,
                // The broker looks once in each timeout for what has waited a whole one.
                given.number("--patience", 3, 3_600).orElse(stock ? 10 : 2 * deadLetterTimeout + 50),
                possible.stream()
                        .filter(fault -> labels.isEmpty() || labels.contains(fault.label()))
                        .toList(),
                starter,
                production,
                keyed,
                keyed && !withoutOrderedBy,
                stock,
                soak);
        given.requireAllUsed();
        return options;
    }

    private static String labels(boolean basic) {
        return Stream.of(Fault.values())
                .filter(fault -> fault.isBasic() == basic)
                .map(Fault::label)
                .collect(Collectors.joining(", "));
    }

    /** How many faults each policy lasts: in a run of 100, long enough for an idle queue to expire. */
    int faultsPerPolicy() {
        return Math.max(4, Math.min(8, faults / 6));
    }

    /** The file that both applications of a keyed run append to. */
    Path sharedRecords() {
        return folder().resolve("both.records");
    }

    Path folder() {
        return Path.of(
                "target",
                "chaos",
                "runs",
                "%d-seed-%d".formatted(ProcessHandle.current().pid(), seed));
    }
}
