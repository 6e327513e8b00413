package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Queue;

/**
 * Finds out how an existing queue was declared. AMQP has no call for that, but a declare that differs is refused with
 * the name and the current value of one difference, and changes nothing.
 */
final class QueueProbe {

    private static final Pattern DIFFERENCE = Pattern.compile(
            "inequivalent arg '([^']+)' for queue .* but current is (?:none|(?:the value )?'(.*?)'(?: of type '\\w+')?)",
            Pattern.DOTALL);
    private static final Pattern NUMERIC = Pattern.compile(
            "x-(message-ttl|expires|max-(length|priority|in-memory).*|delivery-limit|.*-(size|bytes|version|timeout))");
    private static final int MOST_DIFFERENCES = 24;

    private QueueProbe() {}

    /** Returns null where the broker will not tell: no configure permission, or a reply cut off at 255 bytes. */
    static @Nullable Queue describe(Session session, String name, Map<String, Object> guess) throws IOException {
        Map<String, Object> arguments = new HashMap<>(guess);
        Map<String, Boolean> flags = new HashMap<>(Map.of("durable", true, "auto_delete", false));
        for (int round = 0; round < MOST_DIFFERENCES; round++) {
            boolean durable = flags.getOrDefault("durable", true);
            boolean autoDelete = flags.getOrDefault("auto_delete", false);
            if (!durable || autoDelete) {
                return new Queue(name, durable, false, autoDelete);
            }
            AMQP.Channel.Close refusal =
                    session.attempt(channel -> channel.queueDeclare(name, true, false, false, arguments));
            if (refusal == null) {
                return new Queue(name, true, false, false, new HashMap<>(arguments));
            }
            if (refusal.getReplyCode() == AMQP.RESOURCE_LOCKED) {
                return new Queue(name, true, true, false);
            }
            Matcher difference = DIFFERENCE.matcher(refusal.getReplyText().replaceFirst("^\\w+ - ", ""));
            if (!difference.matches()) {
                return null;
            }
            String key = difference.group(1);
            String current = difference.group(2);
            if (flags.containsKey(key)) {
                flags.put(key, Boolean.parseBoolean(current));
            } else if (current == null) {
                arguments.remove(key);
            } else {
                arguments.put(key, typed(key, current));
            }
        }
        return null;
    }

    private static Object typed(String key, String value) {
        if (key.equals(Arguments.SINGLE_ACTIVE_CONSUMER)) {
            return Boolean.valueOf(value);
        }
        return NUMERIC.matcher(key).matches() && value.matches("-?[0-9]{1,18}") ? Long.valueOf(value) : value;
    }
}
