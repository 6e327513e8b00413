package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.admin.AdminChannels;
import java.io.IOException;
import java.math.BigInteger;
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
            "inequivalent arg '([^']+)' for queue .* but current is (?:none|(?:the value )?'(.*?)'(?: of type '(\\w+)')?)",
            Pattern.DOTALL);
    private static final Pattern WHOLE_NUMBER_TYPE = Pattern.compile("(un)?(signed)?(byte|short|int|long)");
    private static final int MOST_DIFFERENCES = 24;

    private QueueProbe() {}

    /** Returns null where the broker will not tell: no configure permission, or a reply cut off at 255 bytes. That is logged. */
    static @Nullable Queue describe(
            AdminChannels admin, String name, Map<String, Object> guess, PassiveDeclares passiveDeclares)
            throws IOException {
        Map<String, Object> arguments = new HashMap<>(guess);
        Map<String, Boolean> flags = new HashMap<>(Map.of("durable", true, "auto_delete", false));
        for (int round = 0; round < MOST_DIFFERENCES; round++) {
            boolean durable = flags.getOrDefault("durable", true);
            boolean autoDelete = flags.getOrDefault("auto_delete", false);
            if (!durable || autoDelete) {
                return new Queue(name, durable, false, autoDelete);
            }
            AMQP.Channel.Close refusal =
                    admin.attempt(channel -> channel.queueDeclare(name, true, false, false, arguments));
            if (refusal == null) {
                return new Queue(name, true, false, false, new HashMap<>(arguments));
            }
            if (refusal.getReplyCode() == AMQP.RESOURCE_LOCKED) {
                return new Queue(name, true, true, false);
            }
            Matcher difference = DIFFERENCE.matcher(refusal.getReplyText().replaceFirst("^\\w+ - ", ""));
            if (!difference.matches()) {
                passiveDeclares.unreadable(name, refusal.getReplyText());
                return null;
            }
            String key = difference.group(1);
            String current = difference.group(2);
            if (flags.containsKey(key)) {
                flags.put(key, Boolean.parseBoolean(current));
            } else if (current == null) {
                arguments.remove(key);
            } else {
                arguments.put(key, typed(current, difference.group(3), arguments.get(key)));
            }
        }
        passiveDeclares.unreadable(name, "it refuses every guess, the last being " + arguments);
        return null;
    }

    /** The broker names the type unless it is that of our guess, so this reads the arguments of later versions too. */
    private static Object typed(String value, @Nullable String type, @Nullable Object guess) {
        if (type == null ? guess instanceof Boolean : type.equals("bool")) {
            return Boolean.valueOf(value);
        }
        boolean number = type == null
                ? guess instanceof Number
                : WHOLE_NUMBER_TYPE.matcher(type).matches();
        return number && value.matches("-?[0-9]{1,19}") ? (Object) new BigInteger(value).longValue() : value;
    }
}
