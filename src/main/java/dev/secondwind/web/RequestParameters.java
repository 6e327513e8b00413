package dev.secondwind.web;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.util.Assert;
import org.springframework.web.server.ResponseStatusException;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What a caller typed. Anything that is not understood is refused, as a filter that is ignored would select all. */
final class RequestParameters {

    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();
    private static final int MOST_BYTES = 4 << 20;

    private final Map<String, List<String>> given;
    private final Set<String> known = new LinkedHashSet<>();

    /** Whether the ids came as a JSON array, whose items may hold commas. */
    private boolean listed;

    RequestParameters(Map<String, List<String>> query) {
        this.given = new LinkedHashMap<>(query);
    }

    /** A search form sends its empty fields too. */
    void dropBlanks() {
        given.values().removeIf(values -> values.stream().allMatch(value -> value == null || value.isBlank()));
    }

    void addJson(InputStream body) throws IOException {
        byte[] bytes = body.readNBytes(MOST_BYTES + 1);
        if (bytes.length > MOST_BYTES) {
            throw new ResponseStatusException(HttpStatus.CONTENT_TOO_LARGE, "The request is over 4 MiB");
        }
        JsonNode json;
        try {
            json = JSON.readTree(bytes);
        } catch (JacksonException e) {
            throw new IllegalArgumentException("The body is not JSON: " + e.getOriginalMessage(), e);
        }
        Assert.isTrue(json.isObject(), "The body must be a JSON object, as in {\"action\":\"replay\"}");
        json.properties().forEach(field -> {
            String name = field.getKey();
            JsonNode value = field.getValue();
            List<JsonNode> items =
                    value.isArray() && name.equals("ids") ? value.valueStream().toList() : List.of(value);
            Assert.isTrue(
                    items.stream().allMatch(item -> item.isValueNode() && !item.isNull()),
                    () -> name.equals("ids")
                            ? "ids must be a list of message ids, as in [\"m1\",\"m2\"], or be left out"
                            : shown(name) + " must be text, a number or a boolean, or be left out");
            Assert.isNull(
                    given.put(name, items.stream().map(JsonNode::asString).toList()),
                    () -> shown(name) + " is given twice");
            if (value.isArray()) {
                listed = true;
            }
        });
    }

    @Nullable
    String text(String name) {
        known.add(name);
        List<String> values = given.get(name);
        Assert.isTrue(values == null || values.size() == 1, () -> name + " is given twice");
        return values == null ? null : requireNonNullElse(values.get(0), "");
    }

    String required(String name) {
        String value = text(name);
        if (value == null) {
            throw new IllegalArgumentException(name + " is missing");
        }
        return value;
    }

    @Nullable
    Integer number(String name) {
        String value = text(name);
        Assert.isTrue(value == null || value.matches("-?[0-9]{1,9}"), () -> name + " must be a whole number");
        return value == null ? null : Integer.valueOf(value);
    }

    boolean flag(String name) {
        String value = text(name);
        Assert.isTrue(
                value == null || value.equals("true") || value.equals("false"), () -> name + " must be true or false");
        return "true".equals(value);
    }

    Selection selection() {
        return new Selection(text("q"), text("group"), ids(), time("from"), time("to"), text("snapshot"));
    }

    /** Refuses what has not been asked for by now. */
    void done() {
        for (String name : given.keySet()) {
            Assert.isTrue(
                    known.contains(name),
                    () -> "'%s' means nothing here. %s"
                            .formatted(
                                    shown(name), known.isEmpty() ? "Leave it out" : "Use " + String.join(", ", known)));
        }
    }

    /** A JSON array, or text with commas. */
    private @Nullable Set<String> ids() {
        known.add("ids");
        List<String> values = given.get("ids");
        return values == null
                ? null
                : values.stream()
                        .filter(Objects::nonNull)
                        .flatMap(value -> listed
                                ? Stream.of(value)
                                : Stream.of(value.split(",")).map(String::strip))
                        .filter(id -> !id.isEmpty())
                        .collect(Collectors.toSet());
    }

    private @Nullable Instant time(String name) {
        String value = text(name);
        try {
            // In a URL, the plus of an offset arrives as a space.
            return value == null
                    ? null
                    : OffsetDateTime.parse(value.replace(' ', '+')).toInstant();
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(name + " must be a time with its offset, as in 2027-01-04T03:00:00Z", e);
        }
    }

    private static String shown(String name) {
        return SafeText.line(name, 100);
    }
}
