package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.LongString;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/** Where messages have a key: in a header, or at a JSON pointer in the body. */
public final class KeyLocation {

    private static final String JACKSON = "tools.jackson.core.json.JsonFactory";

    private final String location;
    private final @Nullable JsonPointerReader pointer;

    /** @throws IllegalArgumentException with what to write instead */
    public KeyLocation(String typed) {
        this.location = typed.strip();
        Assert.isTrue(
                !location.isEmpty() && !location.startsWith("$"),
                "write a header's name, or a JSON pointer such as /order/number");
        boolean inBody = location.startsWith("/");
        Assert.isTrue(
                !inBody || ClassUtils.isPresent(JACKSON, KeyLocation.class.getClassLoader()),
                "a JSON pointer needs Jackson. Add spring-boot-starter-jackson, or name a header");
        this.pointer = inBody ? new JsonPointerReader(location) : null;
    }

    /**
     * Null if the message has nothing there, or only blanks.
     *
     * @throws IllegalArgumentException if the body is no JSON, or the value is neither text nor a number
     */
    public @Nullable String read(RawMessage message) {
        return text(pointer == null ? message.headers().get(location) : pointer.in(message.body()));
    }

    /** As {@link #read}, for a value that was found another way. */
    public static @Nullable String text(@Nullable Object value) {
        if (value == null) {
            return null;
        }
        Assert.isTrue(
                value instanceof String
                        || value instanceof LongString
                        || value instanceof Number
                        || value instanceof UUID
                        || value instanceof byte[],
                "it is neither text nor a number");
        String text = (value instanceof byte[] bytes ? new String(bytes, UTF_8) : value.toString()).strip();
        return text.isEmpty() ? null : text;
    }

    @Override
    public String toString() {
        return location;
    }
}
