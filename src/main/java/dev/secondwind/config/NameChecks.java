package dev.secondwind.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks for the names and name patterns that users type. */
final class NameChecks {

    private static final Pattern PLACEHOLDER = Pattern.compile("<[^>]*>");
    private static final int MOST_BYTES = 255;

    private NameChecks() {}

    static String name(String typed) {
        String name = key(typed);
        if (name.isEmpty()) {
            throw new IllegalArgumentException("it is empty. Give a name, or remove the key");
        }
        return name;
    }

    static String key(String typed) {
        String key = typed.strip();
        int bytes = key.getBytes(UTF_8).length;
        if (bytes > MOST_BYTES) {
            throw new IllegalArgumentException(
                    "it has %d bytes, and RabbitMQ allows %d. Shorten it".formatted(bytes, MOST_BYTES));
        }
        if (key.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException("it has a line break or a control character. Remove that");
        }
        return key;
    }

    /** A name that we may have to declare. */
    static String declarable(String typed) {
        String name = name(typed);
        if (name.startsWith("amq.")) {
            throw new IllegalArgumentException(
                    "the broker keeps names that start with amq. for itself. Choose another");
        }
        return name;
    }

    static Function<String, String> pattern(String... placeholders) {
        return typed -> {
            PLACEHOLDER
                    .matcher(typed)
                    .results()
                    .map(match -> match.group())
                    .filter(found -> !List.of(placeholders).contains(found))
                    .findFirst()
                    .ifPresent(found -> {
                        throw new IllegalArgumentException(
                                "%s means nothing here. Use %s".formatted(found, String.join(" or ", placeholders)));
                    });
            return name(typed);
        };
    }

    /** A YAML list, commas, or both. */
    static List<String> items(List<String> typed) {
        return typed.stream()
                .flatMap(item -> Stream.of(item.split(",", -1)))
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .distinct()
                .toList();
    }
}
