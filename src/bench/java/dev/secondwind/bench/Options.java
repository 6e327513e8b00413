package dev.secondwind.bench;

import dev.secondwind.rig.Flags;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** The command line. Empty lists of peers and loads mean all of them. */
record Options(
        List<String> arguments,
        List<Suite> suites,
        int rounds,
        int warmUps,
        int seconds,
        OptionalInt messages,
        int bodySize,
        OptionalInt prefetch,
        int consumers,
        int latencyMillis,
        String queueType,
        String container,
        boolean parking,
        List<String> peers,
        List<String> loads,
        Optional<Path> jfr) {

    static String usage() {
        StringBuilder text = new StringBuilder("""
                Usage: bin/bench [SUITE...] [--OPTION=VALUE...]

                  --rounds=5            measured rounds
                  --warm-ups=3          rounds before those, not counted
                  --seconds=1           each peer gets about this much work a round, going by its last round
                  --messages=N          or else exactly this many messages a round
                  --body-size=1024      bytes
                  --prefetch=N          for every peer. Without it, each has its own default
                  --consumers=1
                  --latency=0           ms added to each round trip of the peers, in the failures suite
                  --queue-type=quorum   or classic. Delay queues are always quorum
                  --container=simple    or direct
                  --failures=retry     or park: no retries, so that each failure is a dead letter
                  --peers=A,B           only these peers
                  --loads=A,B           only these loads
                  --jfr=FILE            a flight recording of the measured rounds

                Suites (the first is the default):
                """);
        for (Suite suite : Bench.SUITES) {
            text.append("  %-12s %s%n".formatted(suite.name(), suite.description()));
            if (!suite.peers().isEmpty()) {
                text.append("%15speers: %s%n".formatted("", String.join(", ", suite.peers())));
                text.append("%15sloads: %s%n".formatted("", String.join(", ", suite.loads())));
            }
        }
        return text.toString();
    }

    static Options parse(List<String> arguments) {
        List<String> names = Bench.SUITES.stream().map(Suite::name).toList();
        List<Suite> suites = new ArrayList<>();
        arguments.stream()
                .filter(argument -> !argument.startsWith("-"))
                .forEach(name -> suites.add(Bench.SUITES.get(names.indexOf(Flags.oneOf("The suite", name, names)))));
        Flags given = new Flags(
                arguments.stream().filter(argument -> argument.startsWith("-")).toList(), Set.of());
        OptionalInt seconds = given.number("--seconds", 1, 60);
        OptionalInt messages = given.number("--messages", 10, 100_000_000);
        if (suites.isEmpty()) {
            suites.add(Bench.SUITES.get(0));
        }
        if (seconds.isPresent() && messages.isPresent()) {
            throw new IllegalArgumentException("Give either --seconds or --messages.");
        }
        Options options = new Options(
                arguments,
                suites,
                given.number("--rounds", 1, 1_000).orElse(5),
                given.number("--warm-ups", 1, 1_000).orElse(3),
                seconds.orElse(1),
                messages,
                given.number("--body-size", 1, 16 * 1024 * 1024).orElse(1024),
                given.number("--prefetch", 1, 65_535),
                given.number("--consumers", 1, 256).orElse(1),
                given.number("--latency", 0, 1_000).orElse(0),
                given.choice("--queue-type", List.of("quorum", "classic")),
                given.choice("--container", List.of("simple", "direct")),
                given.choice("--failures", List.of("retry", "park")).equals("park"),
                given.subset("--peers", offered(suites, Suite::peers)),
                given.subset("--loads", offered(suites, Suite::loads)),
                given.text("--jfr").map(Options::recordingFile));
        given.requireAllUsed();
        return options;
    }

    /** These options, with some of them replaced. */
    Options with(List<String> changes) {
        return merge(arguments, changes);
    }

    /** These options, with other values for some that the command line leaves out. */
    Options withDefaults(List<String> defaults) {
        return merge(defaults, arguments);
    }

    private static Options merge(List<String> weaker, List<String> stronger) {
        Map<String, String> byName = new LinkedHashMap<>();
        Stream.concat(weaker.stream(), stronger.stream()).forEach(each -> byName.put(each.split("=", 2)[0], each));
        return parse(List.copyOf(byName.values()));
    }

    boolean includes(String load, String peer) {
        return (loads.isEmpty() || loads.contains(load)) && (peers.isEmpty() || peers.contains(peer));
    }

    String settings() {
        return "%s queues, %,d-byte persistent messages, %s container, consumers %d, prefetch %s"
                .formatted(
                        queueType,
                        bodySize,
                        container,
                        consumers,
                        prefetch.isPresent() ? prefetch.getAsInt() : "not set");
    }

    /** The property that sets the prefetch, if one was asked for. */
    String[] prefetchProperty(String prefix) {
        return prefetch.stream().mapToObj(count -> prefix + "prefetch=" + count).toArray(String[]::new);
    }

    private static List<String> offered(List<Suite> suites, Function<Suite, List<String>> part) {
        return suites.stream().flatMap(suite -> part.apply(suite).stream()).toList();
    }

    private static Path recordingFile(String text) {
        Path file = Path.of(text).toAbsolutePath();
        if (Files.isDirectory(file) || !Files.isDirectory(file.getParent())) {
            throw new IllegalArgumentException("--jfr must name a file in an existing folder, not '" + text + "'.");
        }
        return file;
    }
}
