package dev.secondwind.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.LongString;
import dev.secondwind.config.Catalog;
import dev.secondwind.config.Checked;
import dev.secondwind.envelope.Birth;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Text;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/** Where each queue's messages have their business key. */
final class BusinessKeys {

    static final int LONGEST = 255;

    private static final String JACKSON = "tools.jackson.core.json.JsonFactory";

    private final Function<Raw, @Nullable Object> defaults;
    private final Map<String, Function<Raw, @Nullable Object>> byQueue = new HashMap<>();

    BusinessKeys(Environment environment, Catalog catalog) {
        Binder binder = Binder.get(environment);
        this.defaults = reader(binder, "secondwind.defaults", message -> null);
        catalog.entries()
                .forEach(entry -> byQueue.put(
                        entry.queue(), reader(binder, entry.settings().source(), defaults)));
    }

    /** Falls back on the key that the producer set. */
    @Nullable
    String of(String queue, Raw message) {
        String own = text(byQueue.getOrDefault(queue, defaults).apply(message));
        return own != null ? own : text(Birth.businessKey(message.headers()));
    }

    /** Null for what is neither text nor a number. */
    static @Nullable String text(@Nullable Object value) {
        String text = value instanceof String
                        || value instanceof LongString
                        || value instanceof Number
                        || value instanceof UUID
                ? value.toString()
                : value instanceof byte[] bytes ? new String(bytes, UTF_8) : "";
        return text.isBlank() ? null : Text.line(text, LONGEST);
    }

    private static Function<Raw, @Nullable Object> reader(
            Binder binder, String prefix, Function<Raw, @Nullable Object> otherwise) {
        String property = prefix + ".business-key";
        String typed = binder.bind(ConfigurationPropertyName.adapt(property, '.'), Bindable.of(String.class))
                .orElse(null);
        return typed == null ? otherwise : Checked.value(property, typed.strip(), BusinessKeys::reader);
    }

    private static Function<Raw, @Nullable Object> reader(String place) {
        Assert.isTrue(
                !place.isEmpty() && !place.startsWith("$"),
                "write a header's name, or a JSON pointer such as /order/number");
        if (!place.startsWith("/")) {
            return message -> message.headers().get(place);
        }
        Assert.isTrue(
                ClassUtils.isPresent(JACKSON, BusinessKeys.class.getClassLoader()),
                "a JSON pointer needs Jackson. Add spring-boot-starter-jackson, or name a header");
        JsonValue value = new JsonValue(place);
        return message -> value.in(message.body());
    }
}
