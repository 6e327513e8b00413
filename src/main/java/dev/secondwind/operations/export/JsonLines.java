package dev.secondwind.operations.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.LongString;
import com.rabbitmq.client.impl.LongStringHelper;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.search.AmqpProperty;
import dev.secondwind.operations.search.MessageBodies;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.exc.StreamReadException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Whole messages as JSON, one a line. AMQP has more types than JSON, so every value but text, a boolean, a list and null
 * is an object whose one key names its type.
 */
final class JsonLines {

    private static final JsonMapper JSON = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();
    private static final int MAX_NAME_BYTES = 255;
    private static final String NOT_AN_EXPORT =
            "This file is not a JSON Lines export. An import takes the .jsonl file of an export, "
                    + "with one JSON object on each line. A CSV export cannot be imported, as it holds only masked summaries";

    private JsonLines() {}

    static void write(StoredMessage message, OutputStream out) throws IOException {
        Map<String, Object> line = new LinkedHashMap<>();
        line.put("properties", table(AmqpProperty.values(message.raw().properties())));
        line.put("headers", table(OperatorCopier.lastingHeaders(message)));
        String text = MessageBodies.text(message.raw().body());
        line.put("body", text != null ? text : encode(message.raw().body()));
        out.write(JSON.writeValueAsBytes(line));
        out.write('\n');
    }

    /** @throws IllegalArgumentException naming the first line that is bad, or that the visitor finds so */
    static void read(InputStream in, Consumer<RawMessage> visitor) {
        boolean inMessage = false;
        int line = 0;
        try (JsonParser parser = JSON.createParser(in)) {
            for (JsonToken token; (token = parser.nextToken()) != null; ) {

                if (token != JsonToken.START_OBJECT) {
                    throw new StreamReadException(parser, "a message starts with '{'", parser.currentTokenLocation());
                }
                line = parser.currentTokenLocation().getLineNr();
                inMessage = true;
                visitor.accept(message(JSON.readTree(parser)));
                inMessage = false;
            }
        } catch (JacksonException e) {
            // A message that is cut short fails only on the next line, and is told by its own.
            int bad = inMessage || e.getLocation() == null
                    ? line
                    : e.getLocation().getLineNr();
            throw new IllegalArgumentException(
                    line == 0
                            ? NOT_AN_EXPORT
                            : "Line %d is not an exported message: %s".formatted(bad, e.getOriginalMessage()),
                    e);
        } catch (IllegalArgumentException | ClassCastException | ArithmeticException e) {
            throw new IllegalArgumentException("Line %d cannot be imported: %s".formatted(line, e.getMessage()), e);
        }
    }

    private static RawMessage message(JsonNode line) {
        for (String field : List.of("properties", "headers", "body")) {
            Assert.isTrue(
                    line.has(field),
                    () -> "it has no '%s'. Each line of an export has properties, headers and body".formatted(field));
        }
        BasicProperties.Builder properties = new BasicProperties.Builder().headers(table(line.get("headers")));
        Map<String, Object> given = table(line.get("properties"));
        for (AmqpProperty property : AmqpProperty.ALL) {
            Object value = given.remove(property.name());
            if (value != null) {
                property.setter().accept(properties, value instanceof String text ? name(text) : value);
            }
        }
        Assert.isTrue(given.isEmpty(), () -> "there is no property " + given.keySet());
        Object body = decode(line.get("body"));
        Assert.isTrue(body instanceof String || body instanceof byte[], "body must be text or bytes");
        return new RawMessage(
                properties.build(),
                body instanceof byte[] bytes ? bytes : String.valueOf(body).getBytes(UTF_8));
    }

    private static Map<String, @Nullable Object> table(Map<?, ?> table) {
        Map<String, @Nullable Object> encoded = new LinkedHashMap<>();
        table.forEach((name, value) -> encoded.put(name.toString(), value == null ? null : encode(value)));
        return encoded;
    }

    private static Object encode(Object value) {
        if (value instanceof LongString text) {
            String valid = MessageBodies.text(text.getBytes());
            return valid != null ? valid : Map.of("string", Base64.getEncoder().encodeToString(text.getBytes()));
        } else if (value instanceof byte[] bytes) {
            return Map.of("bytes", Base64.getEncoder().encodeToString(bytes));
        } else if (value instanceof Date time) {
            return Map.of("timestamp", time.toInstant().toString());
        } else if (value instanceof Number number) {
            return Map.of(number.getClass().getSimpleName().toLowerCase(Locale.ROOT), number.toString());
        } else if (value instanceof Map<?, ?> table) {
            return Map.of("table", table(table));
        } else if (value instanceof List<?> list) {
            return list.stream().map(item -> item == null ? null : encode(item)).toList();
        }
        return value;
    }

    private static Map<String, Object> table(JsonNode node) {
        Assert.isTrue(node.isObject(), "headers, properties and tables must be objects");
        Map<String, Object> table = new HashMap<>();
        node.properties().forEach(entry -> table.put(name(entry.getKey()), decode(entry.getValue())));
        return table;
    }

    private static @Nullable Object decode(JsonNode node) {
        if (node.isNull()) {
            return null;
        } else if (node.isString()) {
            return node.stringValue();
        } else if (node.isBoolean()) {
            return node.booleanValue();
        } else if (node.isArray()) {
            return node.valueStream().map(JsonLines::decode).toList();
        }
        Assert.isTrue(node.size() == 1, "a number needs its type, as in {\"integer\":\"1\"}");
        String type = node.propertyNames().iterator().next();
        JsonNode value = node.get(type);
        return switch (type) {
            case "table" -> table(value);
            case "string" -> LongStringHelper.asLongString(Base64.getDecoder().decode(value.asString()));
            case "bytes" -> Base64.getDecoder().decode(value.asString());
            case "timestamp" -> timestamp(value.asString());
            case "byte" -> Byte.valueOf(value.asString());
            case "short" -> Short.valueOf(value.asString());
            case "integer" -> Integer.valueOf(value.asString());
            case "long" -> Long.valueOf(value.asString());
            case "float" -> finite(Float.valueOf(value.asString()));
            case "double" -> finite(Double.valueOf(value.asString()));
            case "bigdecimal" -> new BigDecimal(value.asString());
            default -> throw new IllegalArgumentException("there is no type '" + SafeText.line(type, 50) + "'");
        };
    }

    private static Date timestamp(String text) {
        try {
            return Date.from(Instant.parse(text.replace(' ', 'T')));
        } catch (DateTimeException e) {
            throw new IllegalArgumentException(
                    "the timestamp '%s' must be written as in 2027-01-31T09:30:00Z".formatted(SafeText.line(text, 50)),
                    e);
        }
    }

    /** The broker closes the connection over any other. */
    private static Number finite(Number number) {
        Assert.isTrue(Double.isFinite(number.doubleValue()), "a number must be finite");
        return number;
    }

    private static String name(String text) {
        Assert.isTrue(
                text.getBytes(UTF_8).length <= MAX_NAME_BYTES, "a property, or a header's name, has over 255 bytes");
        return text;
    }
}
