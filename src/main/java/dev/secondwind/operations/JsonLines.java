package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.LongString;
import com.rabbitmq.client.impl.LongStringHelper;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Reissuer;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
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
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.MappingIterator;
import tools.jackson.databind.json.JsonMapper;

/**
 * Whole messages as JSON, one a line. AMQP has more types than JSON, so every value but text, a boolean, a list and null
 * is an object whose one key names its type.
 */
final class JsonLines {

    private static final JsonMapper JSON = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();
    private static final int MOST_NAME_BYTES = 255;

    private JsonLines() {}

    static void write(Stored message, OutputStream out) throws IOException {
        Map<String, Object> line = new LinkedHashMap<>();
        line.put("properties", table(Property.values(message.raw().properties())));
        line.put("headers", table(Reissuer.lastingHeaders(message)));
        String text = Bodies.text(message.raw().body());
        line.put("body", text != null ? text : encode(message.raw().body()));
        out.write(JSON.writeValueAsBytes(line));
        out.write('\n');
    }

    /** @throws IllegalArgumentException naming the first line that is bad, or that the visitor finds so */
    static void read(InputStream in, Consumer<Raw> visitor) {
        long line = 1;
        try (MappingIterator<JsonNode> lines = JSON.readerFor(JsonNode.class).readValues(in)) {
            for (; lines.hasNextValue(); line++) {
                visitor.accept(message(lines.nextValue()));
            }
        } catch (JacksonException e) {
            throw new IllegalArgumentException(
                    "Line %d is not an exported message: %s".formatted(line, e.getOriginalMessage()), e);
        } catch (IllegalArgumentException | ClassCastException | ArithmeticException | DateTimeException e) {
            throw new IllegalArgumentException("Line %d cannot be imported: %s".formatted(line, e.getMessage()), e);
        }
    }

    private static Raw message(JsonNode line) {
        BasicProperties.Builder properties = new BasicProperties.Builder().headers(table(line.required("headers")));
        Map<String, Object> given = table(line.required("properties"));
        for (Property property : Property.ALL) {
            Object value = given.remove(property.name());
            if (value != null) {
                property.setter().accept(properties, value instanceof String text ? name(text) : value);
            }
        }
        Assert.isTrue(given.isEmpty(), () -> "there is no property " + given.keySet());
        Object body = decode(line.required("body"));
        Assert.isTrue(body instanceof String || body instanceof byte[], "body must be text or bytes");
        return new Raw(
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
            String valid = Bodies.text(text.getBytes());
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
            case "timestamp" -> Date.from(Instant.parse(value.asString()));
            case "byte" -> Byte.valueOf(value.asString());
            case "short" -> Short.valueOf(value.asString());
            case "integer" -> Integer.valueOf(value.asString());
            case "long" -> Long.valueOf(value.asString());
            case "float" -> finite(Float.valueOf(value.asString()));
            case "double" -> finite(Double.valueOf(value.asString()));
            case "bigdecimal" -> new BigDecimal(value.asString());
            default -> throw new IllegalArgumentException("there is no type '" + Text.line(type, 50) + "'");
        };
    }

    /** The broker closes the connection over any other. */
    private static Number finite(Number number) {
        Assert.isTrue(Double.isFinite(number.doubleValue()), "a number must be finite");
        return number;
    }

    private static String name(String text) {
        Assert.isTrue(
                text.getBytes(UTF_8).length <= MOST_NAME_BYTES, "a property, or a header's name, has over 255 bytes");
        return text;
    }
}
