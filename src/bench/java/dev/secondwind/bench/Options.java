package dev.secondwind.bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;

/** The command line. Empty lists of peers and loads mean all of them. */
record Options(
        List<String> arguments,
        List<Suite> suites,
        int rounds,
        int warmUps,
        int seconds,
        OptionalInt messages,
        int bodySize,
        int prefetch,
        int consumers,
        String queueType,
        String container,
        List<String> peers,
        List<String> loads,
        Optional<Path> jfr) {

    static String usage() {
        StringBuilder text = new StringBuilder("""
                Usage: bin/bench [SUITE...] [--OPTION=VALUE...]

                  --rounds=5            measured rounds
                  --warm-ups=2          rounds before those, not counted
                  --seconds=1           each peer gets about this much work a round, going by its last round
                  --messages=N          or else exactly this many messages a round
                  --body-size=1024      bytes
                  --prefetch=250
                  --consumers=1
                  --queue-type=quorum   or classic. Delay queues are always quorum
                  --container=simple    or direct
                  --peers=A,B           only these peers
                  --loads=A,B           only these loads
                  --jfr=FILE            a flight recording of the measured rounds

                Suites (the first is the default):
                """);
        for (Suite suite : Bench.SUITES) {
            text.append("  %-10s %s%n".formatted(suite.name(), suite.description()));
            if (!suite.peers().isEmpty()) {
                text.append("%13speers: %s%n".formatted("", String.join(", ", suite.peers())));
                text.append("%13sloads: %s%n".formatted("", String.join(", ", suite.loads())));
            }
        }
        return text.toString();
    }

    static Options parse(List<String> arguments) {
        List<Suite> suites = new ArrayList<>();
        Map<String, String> given = new HashMap<>();
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            if (!argument.startsWith("-")) {
                List<String> names = Bench.SUITES.stream().map(Suite::name).toList();
                suites.add(Bench.SUITES.get(names.indexOf(oneOf("The suite", argument, names))));
            } else if (parts.length < 2 || parts[1].isEmpty()) {
                throw new IllegalArgumentException(argument + " is not of the form --option=value.");
            } else if (given.put(parts[0], parts[1]) != null) {
                throw new IllegalArgumentException(parts[0] + " is given twice.");
            }
        }
        if (suites.isEmpty()) {
            suites.add(Bench.SUITES.get(0));
        }
        if (given.containsKey("--seconds") && given.containsKey("--messages")) {
            throw new IllegalArgumentException("Give either --seconds or --messages.");
        }
        Options options = new Options(
                arguments,
                suites,
                number(given, "--rounds", 1, 1_000).orElse(5),
                number(given, "--warm-ups", 1, 1_000).orElse(2),
                number(given, "--seconds", 1, 60).orElse(1),
                number(given, "--messages", 10, 100_000_000),
                number(given, "--body-size", 1, 16 * 1024 * 1024).orElse(1024),
                number(given, "--prefetch", 1, 65_535).orElse(250),
                number(given, "--consumers", 1, 256).orElse(1),
                choice(given, "--queue-type", List.of("quorum", "classic")),
                choice(given, "--container", List.of("simple", "direct")),
                subset(given, "--peers", suites, Suite::peers),
                subset(given, "--loads", suites, Suite::loads),
                Optional.ofNullable(given.remove("--jfr")).map(Options::recordingFile));
        if (!given.isEmpty()) {
            throw new IllegalArgumentException("Unknown option " + String.join(", ", given.keySet()) + ".");
        }
        return options;
    }

    boolean includes(String load, String peer) {
        return (loads.isEmpty() || loads.contains(load)) && (peers.isEmpty() || peers.contains(peer));
    }

    String settings() {
        return "%s queues, %,d-byte persistent messages, %s container, consumers %d, prefetch %d"
                .formatted(queueType, bodySize, container, consumers, prefetch);
    }

    private static OptionalInt number(Map<String, String> given, String name, int least, int most) {
        String text = given.remove(name);
        if (text == null) {
            return OptionalInt.empty();
        }
        int value = text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
        if (value < least || value > most) {
            throw new IllegalArgumentException(
                    "%s must be a whole number from %d to %d, not '%s'.".formatted(name, least, most, text));
        }
        return OptionalInt.of(value);
    }

    private static String choice(Map<String, String> given, String name, List<String> allowed) {
        String text = given.remove(name);
        return text == null ? allowed.get(0) : oneOf(name, text, allowed);
    }

    private static List<String> subset(
            Map<String, String> given, String name, List<Suite> suites, Function<Suite, List<String>> offered) {
        String text = given.remove(name);
        if (text == null) {
            return List.of();
        }
        List<String> allowed =
                suites.stream().flatMap(suite -> offered.apply(suite).stream()).toList();
        if (allowed.isEmpty()) {
            throw new IllegalArgumentException(name + " does not apply to this suite.");
        }
        List<String> chosen = List.of(text.split(",", -1));
        chosen.forEach(value -> oneOf(name, value, allowed));
        return chosen;
    }

    private static String oneOf(String name, String value, List<String> allowed) {
        if (!allowed.contains(value)) {
            throw new IllegalArgumentException("%s must be one of %s, not '%s'.".formatted(name, allowed, value));
        }
        return value;
    }

    private static Path recordingFile(String text) {
        Path file = Path.of(text).toAbsolutePath();
        if (Files.isDirectory(file) || !Files.isDirectory(file.getParent())) {
            throw new IllegalArgumentException("--jfr must name a file in an existing folder, not '" + text + "'.");
        }
        return file;
    }
}
