package dev.secondwind.chaos;

import dev.secondwind.rig.Flags;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The command line. */
record Options(
        long seed, int faults, int seconds, int rate, int patience, List<Fault> kinds, boolean stock, boolean soak) {

    static final String USAGE =
            """
            Usage: bin/chaos [--OPTION=VALUE...]

              --seed=1        decides the faults, their order and length, and which messages fail
              --faults=100    stop after this many faults,
              --seconds=1200  or after the one that is under way this long after the start
              --rate=1000     messages a second that the producers try to send (soak: 200)
              --patience=200  seconds without progress after which a missing message is lost (stock: 10)
              --kinds=A,B     only these faults: %s
              --stock         consume with Spring's RepublishMessageRecoverer instead of the starter
              --soak          keep both processes alive, space the faults out, and watch heap, threads and channels

            Exits with 1 if a check fails. Records and logs are left in target/chaos/runs.
            """.formatted(Stream.of(Fault.values()).map(Fault::label).collect(Collectors.joining(", ")));

    static Options parse(String... arguments) {
        Flags given = new Flags(List.of(arguments), Set.of("--stock", "--soak"));
        boolean stock = given.has("--stock");
        boolean soak = given.has("--soak");
        List<String> labels = given.subset(
                "--kinds",
                Stream.of(Fault.values())
                        .filter(fault -> !soak || fault != Fault.KILL_APPLICATION)
                        .map(Fault::label)
                        .toList());
        Options options = new Options(
                given.number("--seed", 0, 999_999_999).orElse(1),
                given.number("--faults", 1, 10_000).orElse(100),
                given.number("--seconds", 1, 7_200).orElse(1_200),
                given.number("--rate", 20, 20_000).orElse(soak ? 200 : 1_000),
                // A broker can take 180 s to repeat a dead-lettering that was not confirmed.
                given.number("--patience", 3, 3_600).orElse(stock ? 10 : 200),
                Stream.of(Fault.values())
                        .filter(fault -> labels.isEmpty()
                                ? !soak || fault != Fault.KILL_APPLICATION
                                : labels.contains(fault.label()))
                        .toList(),
                stock,
                soak);
        given.requireAllUsed();
        return options;
    }

    Path folder() {
        return Path.of(
                "target",
                "chaos",
                "runs",
                "%d-seed-%d".formatted(ProcessHandle.current().pid(), seed));
    }
}
