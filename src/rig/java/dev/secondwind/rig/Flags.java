package dev.secondwind.rig;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import org.springframework.util.Assert;

/** Command-line options of the form --name=value. Each is read once, so that what is left over is unknown. */
public final class Flags {

    private final Map<String, String> given = new HashMap<>();

    /** @param switches the options that take no value */
    public Flags(List<String> arguments, Set<String> switches) {
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            if (switches.contains(parts[0])) {
                Assert.isTrue(parts.length == 1, parts[0] + " takes no value.");
            } else if (parts.length < 2 || parts[1].isEmpty()) {
                throw new IllegalArgumentException(argument + " is not of the form --option=value.");
            }
            Assert.isNull(given.put(parts[0], parts[parts.length - 1]), parts[0] + " is given twice.");
        }
    }

    /** Ends the process after --help, or with the message of the parser's {@link IllegalArgumentException}. */
    public static <T> T orExit(String command, String usage, String[] arguments, Function<String[], T> parser) {
        if (List.of(arguments).contains("--help")) {
            System.out.print(usage);
            System.exit(0);
        }
        try {
            return parser.apply(arguments);
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage() + " See " + command + " --help.");
            System.exit(2);
            throw e;
        }
    }

    public static String oneOf(String name, String value, List<String> allowed) {
        Assert.isTrue(allowed.contains(value), "%s must be one of %s, not '%s'.".formatted(name, allowed, value));
        return value;
    }

    public boolean has(String name) {
        return text(name).isPresent();
    }

    public Optional<String> text(String name) {
        return Optional.ofNullable(given.remove(name));
    }

    public OptionalInt number(String name, int least, int most) {
        return text(name).stream()
                .mapToInt(text -> {
                    int value = text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
                    Assert.isTrue(
                            value >= least && value <= most,
                            "%s must be a whole number from %d to %d, not '%s'.".formatted(name, least, most, text));
                    return value;
                })
                .findFirst();
    }

    /** The first that is allowed is the default. */
    public String choice(String name, List<String> allowed) {
        return oneOf(name, text(name).orElse(allowed.get(0)), allowed);
    }

    /** Empty where the option is not given. */
    public List<String> subset(String name, List<String> allowed) {
        List<String> chosen =
                text(name).map(text -> List.of(text.split(",", -1))).orElse(List.of());
        Assert.isTrue(chosen.isEmpty() || !allowed.isEmpty(), name + " does not apply here.");
        chosen.forEach(value -> oneOf(name, value, allowed));
        return chosen;
    }

    public void requireAllUsed() {
        Assert.isTrue(given.isEmpty(), "Unknown option " + String.join(", ", given.keySet()) + ".");
    }
}
