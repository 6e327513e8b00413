package dev.secondwind.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.envelope.RawMessage;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/** A small message between instances. Its body is a properties file, which needs no library and reads well. */
public record ControlMessage(String type, Map<String, String> fields) {

    public static ControlMessage read(RawMessage message) {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(new String(message.body(), UTF_8)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Map<String, String> fields = new HashMap<>();
        properties.forEach((name, value) -> fields.put(name.toString(), value.toString()));
        return new ControlMessage(requireNonNullElse(message.properties().getType(), ""), fields);
    }

    /** Empty if it is missing. */
    public String get(String field) {
        return fields.getOrDefault(field, "");
    }

    public long number(String field) {
        return Long.parseLong(get(field));
    }

    public RawMessage raw() {
        Properties properties = new Properties();
        properties.putAll(fields);
        StringWriter text = new StringWriter();
        try {
            properties.store(text, null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new RawMessage(
                new BasicProperties.Builder()
                        .type(type)
                        .contentType("text/plain")
                        .deliveryMode(2)
                        .build(),
                text.toString().getBytes(UTF_8));
    }
}
